// Follows every rollout in scope, from one watch for each kind and namespace. While the API server
// cannot be reached, verdicts stay as they last were.
// Thread-safe and cheap to copy; it stops when the last copy goes, or the client's token fires.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rootward/kube/watch.hpp"
#include "rootward/rollout/assess.hpp"
#include "rootward/rollout/custom_kind.hpp"
#include "rootward/rollout/rollout.hpp"
#include "rootward/rollout/status_rule.hpp"

namespace rootward::rollout {

// Durations and graces are in Limits. The root owner is the last in a chain of controllers.
struct TrackerOptions {
  std::vector<std::string> namespaces{};  // empty: all
  std::string label_selector{};           // of workloads
  // Each of these two is a kind, spelled as kubectl takes it.
  std::string root_kind{};     // only workloads under a root owner of this kind
  std::string stop_at_kind{};  // the root owner is the first of this kind
  Limits limits{};
  // Of any kind; empty: workload_kinds(). Only what they need is watched.
  std::vector<Kind> kinds{};
  // A change waits this long, so that a burst is judged once and the other watches can catch up.
  // In a busy cluster it may wait up to twice as long, to be handled with others.
  Duration settle = std::chrono::milliseconds(50);
  bool find_owners = true;  // false reads no owner, and takes each workload for its own root
  std::vector<CustomKind> custom_kinds{};
  // More kinds, spelled as kubectl takes them, such as "jobs". One that is not served is waited
  // for.
  std::vector<std::string> track{};
  std::vector<StatusRule> status_rules{};
};

// Ends when it goes, and then waits for a call that is under way on another thread.
class [[nodiscard]] Subscription {
 public:
  Subscription() = default;
  Subscription(Subscription&&) noexcept = default;
  Subscription& operator=(Subscription&&) noexcept = default;

  void reset() { end_.reset(); }  // ends it now

 private:
  friend class Tracker;
  explicit Subscription(std::shared_ptr<void> end) : end_(std::move(end)) {}

  std::shared_ptr<void> end_;
};

class Tracker {
 public:
  // Makes no request before it returns. Throws Error (BadInput) for a bad option.
  explicit Tracker(const Client& client, TrackerOptions options = {});

  // True from the time that each cache was first filled or refused, and its workloads judged.
  bool ready() const;

  // In no particular order.
  std::vector<Rollout> rollouts() const;
  std::vector<Rollout> owned_by(std::string_view uid) const;  // directly or not

  // Calls `listener` with Found for each known workload, then with each change, in order, on the
  // tracker's thread. Verdicts wait while it runs, so hand slow work on. It must not own a copy of
  // this tracker.
  Subscription subscribe(std::function<void(const Change&)> listener) const;

  // But for that of Events, which verdicts can lack. A kind in `track` that is still waited for has
  // one that is refused, under its spelling.
  std::vector<WatchStatus> watches() const;

  std::vector<Kind> kinds() const;  // all that it judges, as far as they are served

 private:
  friend struct detail::Access;
  class Impl;
  explicit Tracker(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<Impl> impl_;
};

}  // namespace rootward::rollout
