// The name of an Operator's Lease, which all its replicas and versions must agree on. Thread-safe.
#pragma once

#include "rootward/sdk/options.hpp"

namespace rootward::detail {

// Without options.name, it walks from our Pod to its workload until that gives a stable name, and
// logs why it waits. Empty if the client's token fires first.
std::optional<std::string> await_lease_name(const Client& client, const OperatorOptions& options);

}  // namespace rootward::detail
