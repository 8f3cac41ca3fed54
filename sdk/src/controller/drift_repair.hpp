// Sends the patches of unmergeable_drift.hpp.
#pragma once

#include "rootward/kube/client.hpp"

namespace rootward::detail {

using DriftPatch = Json (*)(const Json& manifest, const Json& live);

// Reads and patches the object, unless it has another uid, and leaves what it repairs to no field
// manager. Returns whether there was anything to repair. Throws Error.
bool repair_drift(const Client& client, const Object& manifest, const std::string& uid,
                  DriftPatch patch_for);

}  // namespace rootward::detail
