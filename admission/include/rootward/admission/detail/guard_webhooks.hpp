// Setting the rollout guard up. Thread-safe.
#pragma once

#include <vector>

#include "rootward/admission/guard.hpp"
#include "rootward/admission/webhook.hpp"
#include "rootward/rollout/tracker.hpp"

namespace rootward::admission::detail {

// A tracker that serves the guard too, from the same watches. A selector or a root kind in
// `options` hides no guarded workload from the guard.
rollout::Tracker guard_tracker(const Client& client, rollout::TrackerOptions options = {});

// The webhooks for workloads and for their `scale`. They keep the tracker running. Throws Error
// (BadInput) unless it came from guard_tracker().
std::vector<Webhook> rollout_guard(const rollout::Tracker& tracker, GuardOptions options = {});

}  // namespace rootward::admission::detail
