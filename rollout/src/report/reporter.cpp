#include "rootward/rollout/reporter.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "kinds/registry.hpp"
#include "report/event_builder.hpp"
#include "report/event_names.hpp"
#include "rootward/base/stop_scope.hpp"
#include "rootward/kube/detail/listing.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/rollout/detail/tracked_objects.hpp"
#include "tracker/tracker_impl.hpp"

namespace rootward::rollout {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr auto kLongPause = 30s;
constexpr auto kRetry = 250ms;

}  // namespace

class Reporter::Impl {
 public:
  Impl(const Client& client, const Tracker& tracker, ReporterOptions options)
      : options_(std::move(options)),
        tracker_(tracker),
        stop_(client.stop_token()),
        client_(client.with_stop(stop_.get_token())),
        recorder_(client, {.component = options_.component, .enabled = options_.enabled}),
        builder_(options_.subject_kinds),
        subscription_(subscribe()),
        thread_([this] { run(); }) {}

  ~Impl() {
    subscription_.reset();
    stop_.request_stop();
    thread_.join();
    recorder_.flush(1s);
  }

 private:
  // Both handlers run on the tracker's thread, so they only decide and queue. On a standby, the
  // recorder keeps Events for a while, since the leader may go without writing them.
  Subscription subscribe() {
    detail::Listener::Handlers handlers{[this](const Change& change) { on_change(change); }};
    if (options_.pod_events) {
      handlers.pod_event = [this](const detail::PodEvent& event) { forward(event); };
    }
    return detail::Access::of(tracker_).subscribe(std::move(handlers));
  }

  void on_change(const Change& change) {
    std::unique_lock lock(mutex_);
    const Rollout& rollout = change.rollout();
    const bool was_reporting = builder_.is_reporting_any();
    std::vector<Event> events = builder_.events_for(change, now());
    if (change.type() == Change::Type::Found &&
        (detail::EventBuilder::ended_lately(rollout, now()) || was_named_otherwise(rollout))) {
      if (found_.empty()) wake();
      found_.push_back(rollout);
    }
    if (builder_.is_reporting_any() != was_reporting) wake();
    lock.unlock();
    for (Event& event : events) recorder_.record(std::move(event));
  }

  void forward(const detail::PodEvent& pod_event) {
    std::unique_lock lock(mutex_);
    std::optional<Event> event = builder_.forward(pod_event, now());
    lock.unlock();
    if (event) recorder_.record(std::move(*event));
  }

  static bool was_named_otherwise(const Rollout& rollout) {
    return rollout.active() && detail::has_revisions(rollout) &&
           detail::format_1_prefix_of(rollout) != detail::prefix_of(rollout);
  }

  void wake() {
    woken_ = true;
    wake_.notify_one();
  }

  void run() {
    std::optional<Steady::time_point> again;
    while (!stop_.stop_requested()) {
      std::unique_lock lock(mutex_);
      wake_.wait_until(lock, stop_.get_token(), again.value_or(Steady::now() + 24h),
                       [this] { return woken_; });
      woken_ = false;
      lock.unlock();
      try {
        catch_up_with_written_events();
      } catch (const std::exception& error) {
        log::debug(std::string("cannot report rollouts: ") + error.what());
      }
      lock.lock();
      builder_.forget_finished(now());
      again.reset();
      if (builder_.is_reporting_any()) again = Steady::now() + kLongPause;
      if (!found_.empty()) again = Steady::now() + kRetry;
    }
  }

  // Ends the rollouts that completed while we did not run, and avoids repeating, under another
  // name, what was written of those that are still under way.
  void catch_up_with_written_events() {
    if (!tracker_.ready() || Steady::now() < next_lookup_) return;
    std::unique_lock lock(mutex_);
    const std::vector<Rollout> found = std::exchange(found_, {});
    lock.unlock();
    if (found.empty()) return;
    try {
      const std::set<std::string> written = written_names(found);
      for (const Rollout& rollout : found) {
        if (rollout.active()) {
          const std::string prefix = detail::format_1_prefix_of(rollout);
          const std::lock_guard marking(mutex_);
          for (auto name = written.lower_bound(prefix);
               name != written.end() && name->starts_with(prefix); ++name) {
            builder_.mark_as_written(rollout, name->substr(prefix.size()));
          }
        } else if (written.contains(detail::prefix_of(rollout) + "0-started")) {
          Event completion = builder_.missed_completion(rollout, now());  // it needs no lock
          if (!written.contains(completion.name)) recorder_.record(std::move(completion));
        }
      }
    } catch (const Error&) {
      next_lookup_ = Steady::now() + kLongPause;
      lock.lock();
      found_.insert(found_.end(), found.begin(), found.end());
    }
  }

  std::set<std::string> written_names(const std::vector<Rollout>& rollouts) const {
    std::vector<std::string> namespaces = detail::Access::of(tracker_).namespaces();
    const auto is_kept_in_default = [this](const Rollout& rollout) {
      const Kind subject = builder_.missed_completion(rollout, now()).subject.kind;
      const std::optional<ApiResource> resource = client_.find_resource(subject);
      return resource && !resource->namespaced;
    };
    if (!namespaces.front().empty() && std::ranges::any_of(rollouts, is_kept_in_default)) {
      namespaces.emplace_back("default");
    }
    std::vector<std::string> selectors{"reason=RolloutStarted", "reason=RolloutComplete"};
    if (std::ranges::any_of(rollouts, &Rollout::active)) {
      selectors = {rootward::detail::field_equals("source", options_.component)};
    }
    std::set<std::string> names;
    const auto add = [&names](const Item& item) {
      names.insert({item.key().name, detail::without_mark(item.key().name)});
    };
    for (const std::string& ns : namespaces) try {
        for (const std::string& selector : selectors) {
          rootward::detail::list_items(
              client_, detail::event_kind().kind, add, [] {},
              {.ns = ns, .field_selector = selector, .metadata_only = true});
        }
      } catch (const Error& error) {
        if (!is_refusal(error)) throw;
      }
    return names;
  }

  const ReporterOptions options_;
  const Tracker tracker_;
  rootward::detail::StopScope stop_;
  const Client client_;
  const EventRecorder recorder_;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool woken_ = false;
  detail::EventBuilder builder_;
  std::vector<Rollout> found_;      // whose written Events we have yet to look up
  Steady::time_point next_lookup_;  // only the thread uses it

  Subscription subscription_;
  std::thread thread_;
};

Reporter::Reporter(const Client& client, const Tracker& tracker, ReporterOptions options)
    : impl_(std::make_unique<Impl>(client, tracker, std::move(options))) {}
Reporter::Reporter(Reporter&&) noexcept = default;
Reporter& Reporter::operator=(Reporter&&) noexcept = default;
Reporter::~Reporter() = default;

}  // namespace rootward::rollout
