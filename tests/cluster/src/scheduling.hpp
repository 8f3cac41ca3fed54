// Where a Pod may go, or why nowhere. A pure function.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rootward/kube/object.hpp"

namespace rootward::testing {

struct Placement {
  std::vector<std::string> candidates{};
  std::string message{};  // as the scheduler words it, if there are none
};

// Minds cordons, taints, nodeSelector and required node affinity, but not resources or other Pods.
Placement place(const Object& pod, const std::map<std::string, Object>& nodes);

}  // namespace rootward::testing
