// What the evidence amounts to, before time comes into it: the current revision, and the Pods
// sorted by the part that they play. Pure; it points into the evidence.
#pragma once

#include <vector>

#include "judge/traits.hpp"
#include "rootward/rollout/detail/judge.hpp"

namespace rootward::rollout::detail {

using Pods = std::vector<const Pod*>;

struct Facts {
  explicit Facts(const Evidence& evidence);  // whose workload is present

  const Workload& workload;
  const Traits& traits;
  bool revisions_known = true;
  bool pods_known = true;

  std::optional<CurrentRevision> revision;
  bool revision_exists = true;     // known or assumed
  bool revision_has_pods = false;  // in any phase
  const Refusal* refusal = nullptr;
  bool replica_set_refused = false;  // the refusal is of a Deployment's ReplicaSet, not of Pods

  // Failed and Succeeded Pods are in none of these.
  int live = 0;
  int live_current = 0;
  int terminating = 0;
  int terminating_old = 0;
  int held = 0;
  Pods unready_current;  // live
  Pods live_old;
  Pods holdups;
  Stamp last_created;       // of the live current Pods
  Stamp last_ready;         // likewise
  Stamp last_old_deletion;  // of the terminating old Pods

  // Without Pods, these three read the counters.
  bool has_live_old() const;
  int old_count() const;
  bool partition_reached() const;

  Progress progress() const;  // from the Pods
  bool finished() const;
  bool deadline_exceeded() const;  // and not one inherited from an abandoned revision
  std::optional<Time> derived_start() const;
  std::optional<Time> last_progress() const;

 private:
  const Revision* find_revision(std::span<const Revision> revisions) const;
  void sort_pods(const Evidence& evidence, const Revision* current);
  void sort_pod(const Pod& pod, bool current);
  bool is_held(const Pod& pod) const;
};

}  // namespace rootward::rollout::detail
