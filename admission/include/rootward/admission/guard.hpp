// The rollout guard: it objects to a rollout on top of another, or beside a sibling's. It answers
// from a tracker's memory, and fails open. docs/on-call/guard.md has the rules. Thread-safe.
#pragma once

#include <functional>
#include <string_view>

#include "rootward/kube/error.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::admission {

// On a workload. The label is "warn" or "deny"; the annotation says why a change must pass.
inline constexpr const char* kGuardLabel = "rootward.io/guard";
inline constexpr const char* kGuardOverride = "rootward.io/guard-override";
// A label. Guarded workloads of one namespace with the same value are siblings.
inline constexpr const char* kGuardGroup = "rootward.io/guard-group";

struct GuardOptions {
  // An admitted change counts as a rollout until the tracker shows it, or for this long, since it
  // may never be stored.
  Duration reservation = std::chrono::seconds(5);
  // For counting. `rule` is one of a few fixed words, and `decision` is "allow", "warn" or "deny".
  std::function<void(std::string_view rule, std::string_view decision)> on_decision{};
  // A rollout that has made no progress for this long may be replaced.
  Duration stalled_after = std::chrono::seconds(30);
  // An override that was set by itself lets the next change through for this long.
  Duration override_lifetime = std::chrono::minutes(15);
};

// Whether the guard refused this write, which may then pass once another rollout has ended.
bool is_guard_denial(const Error& error);

}  // namespace rootward::admission
