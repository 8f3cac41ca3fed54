// Which kinds must be read in which namespace, so that narrow rights are enough. Pure.
#pragma once

#include "rootward/rollout/snapshot.hpp"
#include "status/query.hpp"

namespace rootward::cli {

// One for each snapshot or tracker. The query's kinds are resolved.
std::vector<rollout::SnapshotOptions> reading_plan(const Query& query);

bool needs_owners(const Query& query);  // something that it asks about may own workloads

}  // namespace rootward::cli
