// The guard's decision table, and its words. Pure functions.
#pragma once

#include <string>
#include <string_view>

#include "rootward/rollout/detail/neighbourhood.hpp"

namespace rootward::admission::detail {

using rollout::detail::Workload;

// Opens each objection, so that a client can tell it from other denials.
inline constexpr std::string_view kGuardPrefix = "rollout guard: ";

// What a change does, and who makes it.
struct Edit {
  bool by_controller = false;
  bool to_owned_replica_set = false;
  bool overrides = false;
  bool alters_template = false;
  bool reverts = false;
  bool starts_rollout = false;
  bool scales_down = false;
};

enum class Standing { Settled, Rolling, Broken };

struct Situation {
  bool known = true;  // false while the caches cannot tell the rest
  Standing own = Standing::Settled;
  bool sibling_busy = false;  // rolling or broken
};

// In the order tried.
enum class Rule {
  Controller,
  OwnedReplicaSet,
  Harmless,
  Revert,
  Override,
  Blind,
  Fix,
  Rolling,
  Sibling,
  Clear,
};

std::string_view to_string(Rule rule);  // "owned_replica_set"

Rule decide(const Edit& edit, const Situation& situation);

bool is_kubernetes_controller(std::string_view user);
// All that the two objects can tell.
Edit compare(const Workload& before, const Workload& after);
Standing standing_of(const rollout::detail::Neighbour& neighbour);

// Why its Pods will not follow a new template; empty if they will.
std::string why_held(const Workload& workload);

struct Obstacle {
  rollout::Rollout rollout;
  bool sibling = false;
  bool starting = false;  // its verdict is about the rollout before
  int others = 0;         // more siblings that are in the way
};

// Names the rollout in the way, its progress, and the ways out.
std::string objection(const Obstacle& obstacle, bool through_scale, bool denied);

}  // namespace rootward::admission::detail
