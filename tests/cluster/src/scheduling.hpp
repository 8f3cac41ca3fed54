// Whether a Pod may go on a Node. A pure function.
#pragma once

#include "rootward/kube/object.hpp"

namespace rootward::testing {

// Minds cordons, taints, nodeSelector and required node affinity, but not resources or other Pods.
bool fits(const Object& pod, const Object& node);

}  // namespace rootward::testing
