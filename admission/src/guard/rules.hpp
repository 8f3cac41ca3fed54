// The guard's decision table, and its words. Pure functions.
#pragma once

#include <string>
#include <string_view>

#include "guard/sibling_workloads.hpp"

namespace rootward::admission::detail {

// Opens each objection, so that a client can tell it from other denials.
inline constexpr std::string_view kGuardPrefix = "rollout guard: ";

// What a change does, and who makes it.
struct Edit {
  bool by_controller = false;
  bool to_owned_replica_set = false;
  bool alters_template = false;
  bool reverts = false;
  bool starts_rollout = false;
  bool scales_down = false;
};

enum class Activity { Settled, Rolling, Broken };

struct Situation {
  bool known = true;  // false while the caches cannot tell the rest
  Activity own = Activity::Settled;
  bool own_in_trouble = false;
  bool sibling_busy = false;  // rolling or broken
};

// In the order tried. An override is considered only in place of an objection.
enum class Rule {
  Controller,
  OwnedReplicaSet,
  Harmless,
  Revert,
  CannotTell,
  Fix,
  Override,
  Rolling,
  Sibling,
  Clear,
};

std::string_view to_string(Rule rule);  // "owned_replica_set"

Rule decide(const Edit& edit, const Situation& situation);

bool is_kubernetes_controller(std::string_view user);
// All that the two objects can tell.
Edit compare(const Workload& before, const Workload& after);
bool is_broken(rollout::Phase phase);
Activity activity_of(const GuardedRollout& guarded);
// Whether a change to it may be a fix: it has failed, or rolls with a faulty Pod or no progress.
bool is_in_trouble(const GuardedRollout& guarded, Duration stalled_after, Time now);

// Why its Pods will not follow a new template; empty if they will.
std::string why_held(const Workload& workload);

struct Obstacle {
  rollout::Rollout rollout;
  bool sibling = false;
  bool starting = false;  // its verdict is about the rollout before
  int others = 0;         // more siblings that are in the way
  std::string group{};    // if that, and not an owner, makes it a sibling
};

// Names the rollout in the way, its progress, and the ways out.
std::string objection(const Obstacle& obstacle, bool has_spent_override, bool denied);

}  // namespace rootward::admission::detail
