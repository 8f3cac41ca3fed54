// JSON Patch, RFC 6902. A pure function.
#pragma once

#include "rootward/kube/json.hpp"

namespace rootward::admission::detail {

// The operations that turn `before` into `after`. None names a part that is the same in both, or a
// path whose parent is missing.
Json json_patch(const Json& before, const Json& after);

}  // namespace rootward::admission::detail
