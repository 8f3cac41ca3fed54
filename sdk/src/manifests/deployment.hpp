// The Deployment that runs an operator, within the `restricted` Pod Security Standard. Pure.
#pragma once

#include <string>
#include <vector>

#include "settings.hpp"

namespace rootward::detail {

Labels operator_labels(const std::string& name);

// These two throw Error (BadInput) for an address that cannot work in a Pod.
int webhook_port_in_pod(const Settings& settings);
// Without `metadata`.
Json deployment_spec(const Settings& settings, const std::vector<std::string>& arguments);

}  // namespace rootward::detail
