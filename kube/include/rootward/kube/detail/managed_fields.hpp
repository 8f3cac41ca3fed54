// Reading metadata.managedFields, the server's record of who set which field. Pure functions.
#pragma once

#include "rootward/kube/json.hpp"

namespace rootward::detail {

// The entry for what `manager` has applied through this subresource ("" for none), or null.
const Json* applied_entry(const Json& object, std::string_view manager,
                          std::string_view subresource = {});

}  // namespace rootward::detail
