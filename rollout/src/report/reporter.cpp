#include "rootward/rollout/reporter.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "report/story.hpp"
#include "rootward/base/stop_scope.hpp"
#include "rootward/kube/detail/listing.hpp"
#include "rootward/kube/log.hpp"
#include "tracker/tracker_impl.hpp"

namespace rootward::rollout {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr auto kLongPause = 30s;
constexpr auto kRetry = 250ms;
constexpr auto kPodSkew = 5s;  // an Event can reach us before its Pod or its rollout does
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
        stop_(client.stop_token()),
        client_(client.with_stop(stop_.get_token())),
        recorder_(client, {.component = options_.component, .enabled = options_.enabled}),
        storyteller_(options_.subject_kinds),
        subscription_(tracker.subscribe([this](const Change& change) { hear(change); })),
        pod_event_subscription_(options_.pod_events ? subscribe_to_pod_events() : Subscription()),
        thread_([this] { run(); }) {}

  ~Impl() {
    subscription_.reset();
    pod_event_subscription_.reset();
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
    const bool remembered = storyteller_.remembers_any();
    std::vector<Event> events = storyteller_.tell(change, now());
    if (change.type() == Change::Type::Found &&
        detail::Storyteller::ended_lately(change.rollout(), now())) {
      if (missed_endings_.empty()) wake();
      missed_endings_.push_back(change.rollout());
    }
    if (storyteller_.remembers_any() != remembered) wake();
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
        forward_pod_events();
        close_missed_stories();
      } catch (const std::exception& error) {
        log::debug(std::string("cannot report rollouts: ") + error.what());
      }
      lock.lock();
      storyteller_.forget_finished(now());
      again.reset();
      if (storyteller_.remembers_any()) again = Steady::now() + kLongPause;
      if (!pod_events_.empty() || !missed_endings_.empty()) again = Steady::now() + kRetry;
    }
  }

  Subscription subscribe_to_pod_events() {
    return detail::Access::of(tracker_).subscribe_to_pod_events(
        [this](const detail::SeenEvent& seen) {
          const std::lock_guard lock(mutex_);
          const bool may_matter = storyteller_.remembers_any() || now() - seen.time < 1min;
          if (!may_matter || arrivals_.size() >= kMostWaiting) return;
          arrivals_.push_back({seen, Steady::now() + kPodSkew});
          wake();
        });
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
      next_lookup_ = Steady::now() + kLongPause;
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

  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool woken_ = false;
  detail::Storyteller storyteller_;
  std::deque<Waiting<detail::SeenEvent>> arrivals_;
  std::vector<Rollout> missed_endings_;

  // The thread's alone.
  std::deque<Waiting<detail::SeenEvent>> pod_events_;  // whose Pod we do not know yet
  Steady::time_point next_retry_;
  Steady::time_point next_lookup_;

  Subscription subscription_;
  Subscription pod_event_subscription_;
  std::thread thread_;
};

Reporter::Reporter(const Client& client, const Tracker& tracker, ReporterOptions options)
    : impl_(std::make_unique<Impl>(client, tracker, std::move(options))) {}
Reporter::Reporter(Reporter&&) noexcept = default;
Reporter& Reporter::operator=(Reporter&&) noexcept = default;
Reporter::~Reporter() = default;

}  // namespace rootward::rollout
