#include "dispatcher.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "conversion/conversion_review.hpp"
#include "json_patch.hpp"
#include "rootward/admission/detail/conversion_config.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::admission::detail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kLongestBorrow = std::chrono::seconds(1);

struct Result {
  Decision decision;
  Json patch{};
  bool threw = false;
  std::string failure{};  // set if the decision is not the handler's
};

Result failure(const Hook& hook, int status, const std::string& why, bool threw = false) {
  const std::string message = fmt::format("the webhook {} {}", hook.name, why);
  log::error(message);
  return {
      .decision = Decision::deny(message, {.status = status}), .threw = threw, .failure = message};
}

Result call_handler(const Hook& hook, const Request& request) {
  const log::Scope scope({{"webhook", hook.path}, {"object", request.key().text()}});
  const auto threw = [&](std::string_view what) {
    return failure(hook, 500, "failed: " + truncated(printable(what), 1000), true);
  };
  try {
    if (hook.validator) return {hook.validator(request)};
    Object edited = request.object();
    Result result{hook.mutator(edited, request)};
    if (result.decision.allowed() && request.object().is_object()) {
      if (!edited.is_object()) return threw("it replaced the object by something else");
      result.patch = json_patch(request.object(), edited);
    }
    return result;
  } catch (...) {
    return threw(rootward::detail::thrown());
  }
}

// The API server says how long it will wait, and our answer needs some of that to arrive.
Duration time_allowed(const Hook& hook, const http::ServerRequest& request) {
  Duration limit = hook.options.timeout;
  const auto asked = parse_duration(http::query_value(request.query, "timeout").value_or(""));
  if (asked && *asked > Duration::zero()) limit = std::min(limit, *asked);
  return limit * 9 / 10;
}

template <class Observer, class... Arguments>
void notify(const Observer& observer, const Arguments&... arguments) try {
  if (observer) observer(arguments...);
} catch (const std::exception& error) {
  log::error(fmt::format("a webhook's observer failed: {}", error.what()));
}

}  // namespace

// Threads start as they are needed.
class Dispatcher::Workers {
 public:
  Workers(const Hook& served, std::stop_token stop) : hook(served), stop_(std::move(stop)) {}
  ~Workers() {
    for (std::thread& thread : threads_) thread.join();
  }

  // Empty if the handler has not returned by the deadline.
  std::optional<Result> call(const Request& request, Clock::time_point deadline) {
    const auto job = std::make_shared<Job>(request);
    std::unique_lock lock(mutex_);
    if (overdue_ == hook.options.workers) return {};  // waiting would tie up the server's threads
    // The server has a thread for as many waiters as workers. More borrow other webhooks' threads,
    // which a burst may do for a moment, and a slow handler not at all.
    const bool borrows = std::ssize(queue_) >= hook.options.workers;
    if (borrows && congested_) return {};
    if (queue_.size() >= idle_ && std::ssize(threads_) < hook.options.workers) {
      threads_.emplace_back([this] { work(); });
    }
    queue_.push_back(job);
    queued_.notify_one();
    const auto wait = [&](Clock::time_point until) {
      return job->done.wait_until(lock, stop_, until, [&] { return job->result.has_value(); });
    };
    const bool gives_up = borrows && !wait(std::min(deadline, Clock::now() + kLongestBorrow)) &&
                          std::ranges::find(queue_, job) != queue_.end();
    if (!gives_up && wait(deadline)) return std::move(job->result);
    job->overdue = std::erase(queue_, job) == 0;
    if (job->overdue) ++overdue_;
    congested_ = congested_ || gives_up;
    lock.unlock();
    RequestAccess::abandon(request);
    return {};
  }

  const Hook& hook;

 private:
  struct Job {
    explicit Job(Request asked) : request(std::move(asked)) {}

    const Request request;
    std::optional<Result> result;
    bool overdue = false;
    std::condition_variable_any done;
  };

  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      ++idle_;
      if (!queued_.wait(lock, stop_, [this] { return !queue_.empty(); })) return;
      --idle_;
      const std::shared_ptr<Job> job = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      Result result = call_handler(hook, job->request);
      lock.lock();
      if (job->overdue) --overdue_;
      if (queue_.empty()) congested_ = false;
      job->result = std::move(result);
      job->done.notify_one();
    }
  }

  const std::stop_token stop_;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<std::shared_ptr<Job>> queue_;
  std::size_t idle_ = 0;
  int overdue_ = 0;  // workers still in a call whose deadline has passed
  bool congested_ = false;
  std::vector<std::thread> threads_;
};

Dispatcher::Dispatcher(const std::vector<Hook>& hooks, const ServerOptions& options)
    : options_(options) {
  for (const Hook& hook : hooks) {
    by_path_.emplace(hook.path, std::make_unique<Workers>(hook, stop_.get_token()));
  }
}

Dispatcher::~Dispatcher() {
  stop();
}

// While an upgrade moves a webhook to another version of its kind, the old path stays registered.
Dispatcher::Workers* Dispatcher::workers_for(std::string_view path) const {
  if (const auto exact = by_path_.find(std::string(path)); exact != by_path_.end()) {
    return exact->second.get();
  }
  for (const auto& [own, workers] : by_path_) {
    if (workers->hook.answers(path)) return workers.get();
  }
  return nullptr;
}

http::ServerResponse Dispatcher::answer(http::ServerRequest& request) {
  Workers* const workers = workers_for(without_fail_open(request.path));
  const bool converts = request.path == kConversionPath && !options_.conversions.empty();
  if (workers == nullptr && !converts)
    return {.status = 404, .body = "No webhook is served here\n"};
  const std::string path = converts ? kConversionPath : workers->hook.path;
  const bool counted = converts || !workers->hook.internal;

  const Clock::time_point start = Clock::now();
  if (counted) notify(options_.on_call, path);
  Answer answer;
  http::ServerResponse response;
  try {
    response = converts ? convert(request, answer) : review(*workers, request, answer);
  } catch (const std::exception& error) {
    log::error(fmt::format("cannot answer a review: {}", error.what()), {{"webhook", path}});
    response = {.status = 500, .body = "Internal Server Error\n"};
  }
  answer.http_status = response.status;
  answer.duration = Clock::now() - start;
  if (counted) notify(options_.on_answer, path, answer);
  return response;
}

// On the server's own thread: a conversion only computes, and nothing can answer in its place.
http::ServerResponse Dispatcher::convert(const http::ServerRequest& sent, Answer& answer) const
    try {
  if (sent.method != "POST") {
    return {.status = 405, .body = "POST a ConversionReview\n", .headers = {{"Allow", "POST"}}};
  }
  ConversionAnswer result =
      answer_conversion(sent.body, options_.conversions, options_.serving.memory_budget / 8);
  answer.threw = !result.failure.empty();
  if (answer.threw) log::error(result.failure, {{"webhook", kConversionPath}});
  return {.content_type = "application/json", .body = std::move(result.body)};
} catch (const Error& error) {
  return {.status = 400,
          .body = fmt::format("The webhook cannot read the review: {}\n", printable(error.what()))};
}

http::ServerResponse Dispatcher::review(Workers& workers, http::ServerRequest& sent,
                                        Answer& answer) {
  if (sent.method != "POST") {
    return {.status = 405, .body = "POST an AdmissionReview\n", .headers = {{"Allow", "POST"}}};
  }
  const Hook& hook = workers.hook;
  const Duration allowed = time_allowed(hook, sent);
  const Clock::time_point deadline = Clock::now() + allowed;
  const auto respond = [&](const std::string& uid, Result result) {
    // `failurePolicy: Ignore` does not override a denial, so there we must not send one.
    if (!result.failure.empty() &&
        (hook.options.fail_open || sent.path.ends_with(kFailOpenSuffix))) {
      result.decision =
          Decision::allow().with_warning(result.failure + "; the change is allowed unchecked");
    }
    std::string body = response_text(uid, result.decision, result.patch);
    answer.decision = std::move(result.decision);
    answer.threw = result.threw;
    return http::ServerResponse{.content_type = "application/json", .body = std::move(body)};
  };

  std::optional<Request> request;
  try {
    request = RequestAccess::take(sent.body);
  } catch (const Error& error) {
    const std::string why = fmt::format("cannot read the review: {}", printable(error.what()));
    const std::string uid = uid_in(sent.body);
    if (uid.empty()) return {.status = 400, .body = fmt::format("The webhook {}\n", why)};
    return respond(uid, failure(hook, 400, why));
  }
  if (auto result = workers.call(*request, deadline)) {
    return respond(request->uid(), std::move(*result));
  }
  if (stop_.stop_requested()) return {.status = 503, .body = "The webhook is stopping\n"};
  return respond(
      request->uid(),
      failure(hook, 504, "is too busy, or did not answer within " + format_duration(allowed)));
}

}  // namespace rootward::admission::detail
