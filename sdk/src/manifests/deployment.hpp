// The Deployment that runs an operator, within the `restricted` Pod Security Standard. Pure.
#pragma once

#include <string>
#include <vector>

#include "settings.hpp"

namespace rootward::detail {

Labels operator_labels(const std::string& name);

// Without `metadata`. Throws Error (BadInput) for an address that cannot work in a Pod.
Json deployment_spec(const Settings& settings, const std::vector<std::string>& arguments);

}  // namespace rootward::detail
