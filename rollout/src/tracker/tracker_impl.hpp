// The tracker's threads: watches fill the stores, and one more thread judges and calls listeners.
#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "rootward/base/stop_scope.hpp"
#include "rootward/kube/selector.hpp"
#include "rootward/rollout/tracker.hpp"
#include "tracker/kind_finder.hpp"
#include "tracker/listener.hpp"
#include "tracker/owner_cache.hpp"
#include "tracker/rollout_store.hpp"
#include "tracker/watch_health.hpp"

namespace rootward::rollout {

namespace detail {
class CacheView;
}

inline Time now() {
  return std::chrono::system_clock::now();
}

class Tracker::Impl {
 public:
  // `inspected` is the label of inspectable_tracker(), or empty.
  Impl(const Client& client, TrackerOptions options, std::string inspected = {});
  ~Impl();

  Subscription subscribe(detail::Listener::Handlers handlers);
  std::vector<std::string> namespaces() const;  // one empty name stands for all
  bool is_inspectable() const { return !inspected_.empty(); }
  const Client& client() const { return client_; }

 private:
  friend class Tracker;
  friend class detail::CacheView;
  using Listeners = std::vector<std::shared_ptr<detail::Listener>>;
  using Steady = std::chrono::steady_clock;

  // An Event can reach us before its Pod does, or before the Pod's status shows the trouble.
  static constexpr std::chrono::minutes kTimeToMatchEvents{1};
  static constexpr std::size_t kMostUnmatchedEvents = 4096;

  struct Scope {
    std::string ns;
    detail::RolloutStore store;
    detail::WatchHealth health{};
  };
  struct UnmatchedEvent {
    detail::DecodedEvent event;
    const Scope* scope;
    Steady::time_point until;
  };

  // In watches.cpp.
  std::vector<detail::KindFinder::Wanted> choose_kinds();
  void add_found_kind(const detail::KindFinder::Wanted& wanted, detail::TrackedKind type);
  bool selects_on_server() const;
  void start_watch(Scope& scope, const detail::TrackedKind& type);
  WatchHandlers health_handlers(Scope& scope, const detail::TrackedKind& type);
  WatchHandlers object_handlers(Scope& scope, const detail::TrackedKind& type);
  WatchHandlers event_handlers(Scope& scope);
  void on_event(Scope& scope, detail::DecodedEvent event);
  // Runs `change` under the lock, and wakes the judging thread if it now has work sooner.
  void update(Scope& scope, const auto& change);

  void owners_changed(const detail::Uid& controller);
  detail::Selection select(const detail::Workload& workload);
  std::vector<detail::PodEvent> match_pod_events();
  void run();
  void follow_clock();
  Time judge_due(std::vector<Change>& changes);
  void wake();

  const TrackerOptions options_;
  const LabelSelector selector_;
  const std::string inspected_;
  std::vector<const detail::TrackedKind*> watched_;  // from the start
  std::set<const detail::TrackedKind*> wanted_;      // those, and lone Pods if they are judged
  rootward::detail::StopScope stop_;
  const Client client_;

  mutable std::mutex mutex_;
  std::condition_variable_any woken_;
  Time sleeping_until_ = Time::min();
  std::optional<Time> clock_origin_;          // the wall clock's reading at the steady clock's zero
  std::list<detail::TrackedKind> described_;  // the kinds that are not built in
  std::vector<const detail::TrackedKind*> tracked_;  // all that get a verdict
  bool finding_kinds_ = false;                       // for the first time
  std::set<std::string> awaited_;                    // those of `track` that are not watched yet
  // For a kind that was found by a spelling which only discovery knows, such as a short name.
  std::map<const detail::TrackedKind*, std::vector<StatusRule>> respelled_rules_;
  std::list<Scope> scopes_;
  std::optional<detail::OwnerCache::Kinds> owner_kinds_;
  Listeners new_listeners_;
  std::atomic<bool> ready_ = false;
  Steady::time_point event_cleanup_due_;  // when to drop the stale ones

  // For listeners that want Pods' Events.
  bool matches_pod_events_ = false;
  std::vector<UnmatchedEvent> unmatched_;
  std::atomic<bool> warned_of_events_ = false;

  // These have threads that use all of the above.
  std::optional<detail::OwnerCache> owners_;
  std::vector<Watch> watches_;
  std::vector<Watch> event_watches_;
  std::optional<detail::KindFinder> finder_;
  std::thread thread_;
};

}  // namespace rootward::rollout
