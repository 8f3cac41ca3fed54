// The series that each workload has, as families or as text, from one table.
#pragma once

#include <vector>

#include "gauges/families.hpp"
#include "rootward/rollout/rollout.hpp"

namespace rootward::metrics {

void add_workload_families(const std::vector<rollout::Rollout>& rollouts, Families& families);
http::BodyStream stream_workload_series(std::vector<rollout::Rollout> rollouts);

}  // namespace rootward::metrics
