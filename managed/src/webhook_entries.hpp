// What others add to our entries in a webhook configuration. An apply cannot remove a field that
// it does not set, and any of these could switch a webhook off. Pure.
#pragma once

#include <optional>

#include "rootward/kube/json.hpp"

namespace rootward::managed {

// `live` with each wanted entry called for exactly what we want, and where we want. Empty if it is
// so already. Others' entries, and a CA bundle that we leave to others, stay.
std::optional<Json> mended_webhooks(const Json& live, const Json& wanted);

}  // namespace rootward::managed
