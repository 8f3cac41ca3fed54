#include "rootward/rollout/reporter.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "report/story.hpp"
#include "rootward/kube/detail/listing.hpp"
#include "rootward/kube/detail/stop_scope.hpp"
#include "rootward/kube/log.hpp"
#include "tracker/tracker_impl.hpp"

namespace rootward::rollout {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr auto kLinger = 30s;  // of the Event watches, since rollouts come in bunches
constexpr auto kRetry = 250ms;
constexpr auto kPodSkew = 2s;  // an Event can reach us before its Pod does
constexpr std::size_t kMostWaiting = 4096;

const Kind& event_kind() {
  static const Kind kind("v1", "Event");
  return kind;
}

}  // namespace

class Reporter::Impl {
 public:
  Impl(const Client& client, const Tracker& tracker, ReporterOptions options)
      : options_(std::move(options)),
        tracker_(tracker),
        stop_(client),
        client_(client.with_stop(stop_.get_token())),
        recorder_(client, {.component = options_.component, .enabled = options_.enabled}),
        storyteller_(options_.subject_kinds),
        subscription_(tracker.subscribe([this](const Change& change) { hear(change); })),
        thread_([this] { run(); }) {}

  ~Impl() {
    subscription_.reset();
    stop_.request_stop();
    thread_.join();
    recorder_.flush(1s);
  }

 private:
  template <class Value>
  struct Waiting {
    Value value;
    Steady::time_point until;
  };

  // On the tracker's thread, so it does no more than decide and queue.
  void hear(const Change& change) {
    std::unique_lock lock(mutex_);
    const bool was_under_way = storyteller_.under_way();
    std::vector<Event> events = storyteller_.tell(change, now());
    if (change.type() == Change::Type::Found &&
        detail::Storyteller::ended_lately(change.rollout(), now())) {
      if (missed_endings_.empty()) wake();
      missed_endings_.push_back(change.rollout());
    }
    if (storyteller_.under_way() != was_under_way) wake();
    lock.unlock();
    publish(std::move(events));
  }

  // On a standby, the recorder keeps them for a while: the leader may go without writing them.
  void publish(std::vector<Event> events) const {
    for (Event& event : events) recorder_.record(std::move(event));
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
        tend_watches();
        forward_pod_events();
        close_missed_stories();
      } catch (const std::exception& error) {
        log::debug(std::string("cannot report rollouts: ") + error.what());
      }
      lock.lock();
      storyteller_.forget_finished(now());
      again = idle_since_ ? std::optional(*idle_since_ + kLinger) : std::nullopt;
      if (storyteller_.under_way()) again = Steady::now() + kLinger;
      if (!pod_events_.empty() || !missed_endings_.empty()) again = Steady::now() + kRetry;
    }
    watches_.clear();
  }

  void tend_watches() {
    std::unique_lock lock(mutex_);
    const bool under_way = storyteller_.under_way();
    const bool recent = storyteller_.remembers_any();
    lock.unlock();
    if (under_way) {
      idle_since_.reset();
    } else if (!idle_since_ && (recent || !watches_.empty())) {
      idle_since_ = Steady::now();
    } else if (idle_since_ && Steady::now() >= *idle_since_ + kLinger) {
      idle_since_.reset();
      watches_.clear();
    }
    if (!options_.pod_events || !recent || !watches_.empty()) return;

    const auto put = [this](const Item& item) {
      detail::SeenEvent seen = detail::read_event(item);
      const std::lock_guard queue_lock(mutex_);
      if (arrivals_.size() < kMostWaiting)
        arrivals_.push_back({std::move(seen), Steady::now() + kPodSkew});
      wake();
    };
    const auto failed = [this](const Error& error) {
      if (is_refusal(error) && !warned_.exchange(true)) {
        log::warning(std::string("Pods' Events are left out of rollouts' stories: ") +
                     error.what());
      }
    };
    for (const std::string& ns : detail::Access::of(tracker_).namespaces()) {
      watches_.emplace_back(
          rootward::detail::with_protobuf(client_), event_kind(),
          WatchHandlers{.put = put, .failed = failed},
          WatchOptions{.ns = ns, .field_selector = "involvedObject.kind=Pod", .quiet = true});
    }
  }

  void forward_pod_events() {
    std::unique_lock lock(mutex_);
    std::deque<Waiting<detail::SeenEvent>> due = std::exchange(arrivals_, {});
    lock.unlock();
    if (Steady::now() >= next_retry_) {
      due.insert(due.begin(), pod_events_.begin(), pod_events_.end());
      pod_events_.clear();
      next_retry_ = Steady::now() + kRetry;
    }
    for (auto& waiting : due) {
      const auto pod = detail::Access::of(tracker_).find_current_pod(waiting.value.subject);
      lock.lock();
      const bool known = pod && storyteller_.remembers(pod->rollout);
      const auto event =
          known ? storyteller_.forward(waiting.value, pod->created, pod->rollout, now())
                : std::nullopt;
      lock.unlock();
      if (event) publish({*event});
      const bool fresh = Steady::now() < waiting.until && now() - waiting.value.time < 1min;
      if (!known && fresh && pod_events_.size() < kMostWaiting)
        pod_events_.push_back(std::move(waiting));
    }
  }

  // Ends the stories of rollouts that began while we ran, and completed while we did not.
  void close_missed_stories() {
    if (!tracker_.ready() || Steady::now() < next_lookup_) return;
    std::unique_lock lock(mutex_);
    const std::vector<Rollout> endings = std::exchange(missed_endings_, {});
    lock.unlock();
    if (endings.empty()) return;
    try {
      const std::set<std::string> openings = written_openings(endings);
      for (const Rollout& ended : endings) {
        if (!openings.contains(detail::Storyteller::opening_of(ended))) continue;
        publish({storyteller_.missed_ending(ended, now())});  // it reads nothing that changes
      }
    } catch (const Error&) {
      next_lookup_ = Steady::now() + kLinger;
      lock.lock();
      missed_endings_.insert(missed_endings_.end(), endings.begin(), endings.end());
    }
  }

  std::set<std::string> written_openings(const std::vector<Rollout>& endings) const {
    std::vector<std::string> places = detail::Access::of(tracker_).namespaces();
    const auto is_kept_in_default = [this](const Rollout& ended) {
      const Kind subject = storyteller_.missed_ending(ended, now()).subject.kind;
      const std::optional<Resource> resource = client_.find_resource(subject);
      return resource && !resource->namespaced;
    };
    if (!places.front().empty() &&
        std::any_of(endings.begin(), endings.end(), is_kept_in_default)) {
      places.emplace_back("default");
    }
    std::set<std::string> openings;
    const auto note = [&openings](const Item& item) {
      openings.insert({item.key().name, detail::Storyteller::without_digest(item.key().name)});
    };
    for (const std::string& ns : places) try {
        rootward::detail::list_items(
            client_, event_kind(), note, [] {},
            {.ns = ns, .field_selector = "reason=RolloutStarted", .metadata_only = true});
      } catch (const Error& error) {
        if (!is_refusal(error)) throw;
      }
    return openings;
  }

  const ReporterOptions options_;
  const Tracker tracker_;
  rootward::detail::StopScope stop_;
  const Client client_;
  const EventRecorder recorder_;
  std::atomic<bool> warned_ = false;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool woken_ = false;
  detail::Storyteller storyteller_;
  std::deque<Waiting<detail::SeenEvent>> arrivals_;
  std::vector<Rollout> missed_endings_;

  // The thread's alone.
  std::vector<Watch> watches_;
  std::optional<Steady::time_point> idle_since_;
  std::deque<Waiting<detail::SeenEvent>> pod_events_;  // whose Pod we do not know yet
  Steady::time_point next_retry_;
  Steady::time_point next_lookup_;

  Subscription subscription_;
  std::thread thread_;
};

Reporter::Reporter(const Client& client, const Tracker& tracker, ReporterOptions options)
    : impl_(std::make_unique<Impl>(client, tracker, std::move(options))) {}
Reporter::Reporter(Reporter&&) noexcept = default;
Reporter& Reporter::operator=(Reporter&&) noexcept = default;
Reporter::~Reporter() = default;

}  // namespace rootward::rollout
