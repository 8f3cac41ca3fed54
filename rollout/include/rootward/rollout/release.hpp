// Judging objects together: an owner with the workloads beneath it, and a scope with its Jobs. Pure
// functions.
#pragma once

#include <optional>
#include <span>

#include "rootward/kube/object.hpp"
#include "rootward/rollout/verdict.hpp"

namespace rootward::rollout {

// The verdict on a custom resource, given those on the workloads, Jobs and Pods that it owns at any
// depth. It is complete only if they are too. They replace any that were taken into account before.
Verdict with_workloads(const Verdict& owner, std::span<const Verdict> beneath);

// Whether a Job or a Pod says nothing of the release around it: a CronJob started it, or it ended
// before the latest rollout there began. `owners` has its controller first.
bool is_unrelated_run(const Verdict& run, std::span<const OwnerReference> owners,
                      std::optional<Time> latest_rollout);

}  // namespace rootward::rollout
