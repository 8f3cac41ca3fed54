// What others add to our entries in a webhook configuration. An apply cannot remove a field that
// it does not set, and any of these could switch a webhook off. Pure.
#pragma once

#include <optional>

#include "rootward/kube/json.hpp"

namespace rootward::managed {

// `live` with the filters and address of each of our entries as in `wanted`. Empty if nothing
// differs. Other entries, and a CA bundle that we leave to others, stay.
std::optional<Json> corrected_webhooks(const Json& live, const Json& wanted);

}  // namespace rootward::managed
