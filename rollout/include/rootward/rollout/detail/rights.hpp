// The RBAC rules that a Tracker needs, which follow from the kinds that it watches.
#pragma once

#include "rootward/kube/detail/rights.hpp"

namespace rootward::rollout::detail {

rootward::detail::Rights tracker_rights();

}  // namespace rootward::rollout::detail
