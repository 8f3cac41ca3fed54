// Telling workloads from the other objects that a tracker can be asked for. Pure functions.
#pragma once

#include "rootward/rollout/rollout.hpp"

namespace rootward::rollout::detail {

// It has revisions and Pods to count: it is of a workload kind, or of an author's CustomKind.
bool has_revisions(const Rollout& rollout);

// The CronJob that started this Job, or null. It lives as long as `rollout`.
const OwnerReference* cron_job_of(const Rollout& rollout);

}  // namespace rootward::rollout::detail
