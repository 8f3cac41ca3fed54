// What the evidence amounts to, before time comes into it: the current revision, and the Pods
// sorted by the part that they play. Pure; it points into the evidence.
#pragma once

#include <vector>

#include "judge/judge.hpp"

namespace rootward::rollout::detail {

using Pods = std::vector<const Pod*>;

// A Pod that the rollout may be waiting for.
struct AwaitedPod {
  enum class Role { Current, Old, Other };  // the last is held, or terminating

  const Pod* pod;
  Role role;
};

struct Facts {
  explicit Facts(const Evidence& evidence);  // whose workload is present

  const Evidence& evidence;
  const Workload& workload;
  const RolloutRules& rules;
  bool revisions_known;
  bool pods_known = true;

  std::optional<CurrentRevision> revision;
  bool revision_exists = true;     // known or assumed
  bool revision_has_pods = false;  // in any phase
  std::optional<FailedCreate> failed_create;
  bool failed_create_from_events = false;
  bool replica_set_not_created = false;  // failed_create is about that, not about Pods

  // Failed and Succeeded Pods are in none of these.
  int live = 0;
  int live_current = 0;
  int terminating = 0;
  int terminating_old = 0;
  int held = 0;
  int ready_current = 0;    // live
  int health_checking = 0;  // likewise
  Pods live_old;
  std::vector<AwaitedPod> awaited;    // with the Ready current Pods that have crashed before
  const Pod* newest = nullptr;        // of the live current Pods
  const Pod* least_steady = nullptr;  // of those that are Ready
  Stamp last_ready;                   // of those that are Ready, and not awaited
  Stamp last_old_deletion;            // of the terminating old Pods

  Pods rejected;       // current Pods that the kubelet ended for a fault of their own
  Stamp last_created;  // of the current Pods, in any phase

  std::span<const CachedEvent> events_about(const Uid& subject) const;
  // Of what makes the current Pods: the workload, or a Deployment's ReplicaSet.
  std::span<const CachedEvent> creators_events() const;

  // Whether a Pod of that name is among the first `count` of a workload that numbers them.
  bool has_ordinal_below(std::string_view name, int count) const;

  // Without Pods, these three read the counters.
  bool has_live_old() const;
  int old_count() const;
  bool partition_reached() const;

  Progress progress() const;  // from the Pods
  bool finished() const;
  bool deadline_exceeded() const;  // and not one inherited from an abandoned revision

 private:
  void sort_pods(const Revision* current);
  void sort_pod(const Pod& pod, bool current);
  void sort_current_pod(const Pod& pod);
  void find_failed_create_in_events();
};

}  // namespace rootward::rollout::detail
