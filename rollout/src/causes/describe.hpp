// A Pod's health in words. They quote nothing that the Pod's program printed. Pure functions.
#pragma once

#include <string>

#include "causes/pod_health.hpp"
#include "rootward/base/wording.hpp"

namespace rootward::rollout::detail {

using rootward::detail::count_of;

std::string describe(const PodHealth& health);      // "container app is waiting: ..."
std::string describe_pod(const PodHealth& health);  // the same, after the Pod's name
std::string state_of(const PodHealth& health);      // as kubectl would show it

}  // namespace rootward::rollout::detail
