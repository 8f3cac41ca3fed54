// The tracker's threads: watches fill the ledgers, and one more thread judges and tells listeners.
#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "read/seen_event.hpp"
#include "rootward/base/stop_scope.hpp"
#include "rootward/kube/selector.hpp"
#include "rootward/rollout/detail/feeds.hpp"
#include "rootward/rollout/detail/neighbourhood.hpp"
#include "rootward/rollout/tracker.hpp"
#include "tracker/ledger.hpp"
#include "tracker/listener.hpp"
#include "tracker/owner_cache.hpp"

namespace rootward::rollout {

inline Time now() {
  return std::chrono::system_clock::now();
}

class Tracker::Impl {
 public:
  Impl(const Client& client, TrackerOptions options);
  ~Impl();

  bool for_guard() const { return options_.for_guard; }
  bool ready() const { return ready_; }
  std::vector<Rollout> rollouts() const;
  std::vector<Rollout> owned_by(const detail::Uid& owner) const;
  Subscription subscribe(std::function<void(const Change&)> call);
  // `call` runs on a watch's thread, and must be quick.
  using EventListener = std::function<void(const detail::SeenEvent&)>;
  Subscription subscribe_to_pod_events(EventListener call) const;
  std::vector<WatchStatus> watches() const;
  std::vector<Kind> kinds() const;
  std::vector<std::string> namespaces() const;  // one empty name stands for all
  std::optional<detail::CurrentPod> find_current_pod(const detail::Uid& uid) const;
  detail::Neighbourhood neighbourhood(const detail::Uid& uid, std::string_view ns,
                                      const detail::SiblingLabels& labels) const;
  const Client& client() const { return client_; }

 private:
  using Listeners = std::vector<std::shared_ptr<detail::Listener>>;

  struct Scope {
    std::string ns;
    detail::Ledger ledger;
    detail::Feeds feeds{};
  };

  const CustomKind* custom_kind(detail::Source source) const;
  Watch watch(Scope& scope, detail::Source source);
  WatchHandlers feed_handlers(Scope& scope, detail::Source source);
  Watch watch_events(Scope& scope);
  void hear_event(Scope& scope, const detail::SeenEvent& event);
  // Runs `change` under the lock, and wakes the judging thread if it now has work sooner.
  template <class Function>
  void update(Scope& scope, const Function& change);
  void owners_changed(const detail::Uid& controller);
  detail::Placement place(const detail::Workload& workload);

  void run();
  void follow_clock();
  Time judge_due(std::vector<Change>& changes);
  void wake();

  const TrackerOptions options_;
  const LabelSelector selector_;
  rootward::detail::StopScope stop_;
  const Client client_;

  mutable std::mutex mutex_;
  std::condition_variable_any woken_;
  Time sleeping_until_ = Time::min();
  std::optional<Time> clock_origin_;  // the wall clock's reading at the steady clock's zero
  std::list<Scope> scopes_;
  std::optional<detail::OwnerCache::Kinds> kinds_;
  Listeners newcomers_;
  std::atomic<bool> ready_ = false;
  std::chrono::steady_clock::time_point notes_due_;  // when to forget the stale ones

  struct EventListeners {
    std::mutex mutex;
    std::list<EventListener> all;
  };
  const std::shared_ptr<EventListeners> event_listeners_ = std::make_shared<EventListeners>();
  std::atomic<bool> warned_of_events_ = false;

  // These have threads that use all of the above.
  std::optional<detail::OwnerCache> owners_;
  std::vector<Watch> watches_;
  std::vector<Watch> event_watches_;
  std::thread thread_;
};

}  // namespace rootward::rollout
