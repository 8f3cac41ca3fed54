// A symptom in words. They quote nothing that the Pod's program printed. Pure functions.
#pragma once

#include <string>

#include "causes/symptom.hpp"

namespace rootward::rollout::detail {

std::string count_of(std::size_t number, std::string_view noun);  // "1 Pod", "2 Pods"

std::string describe(const Symptom& symptom);      // "container app is waiting: ..."
std::string describe_pod(const Symptom& symptom);  // the same, after the Pod's name
std::string state_of(const Symptom& symptom);      // as kubectl would show it

}  // namespace rootward::rollout::detail
