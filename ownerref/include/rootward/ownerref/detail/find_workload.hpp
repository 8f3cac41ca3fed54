// The workload that runs a Pod: the Deployment, say, and not its ReplicaSet. Pure functions.
#pragma once

#include <cstddef>

#include "rootward/kube/detail/rights.hpp"
#include "rootward/ownerref/chain.hpp"

namespace rootward::ownerref::detail {

struct WorkloadPlace {
  OwnerReference reference{};
  std::size_t index = 0;  // 0 for a bare Pod; one past the root if the walk ended below it
};

// The Pod's nearest controller, skipping a ReplicaSet, ReplicationController or Job that has one.
WorkloadPlace find_workload(const Chain& chain);

// Our Pod or one of its owners is being deleted, or is gone already.
bool is_terminating(const Chain& chain);

// For the walk from our own Pod to this Deployment. Any owner above it needs `get` too.
rootward::detail::Rights walk_rights(const std::string& deployment);

}  // namespace rootward::ownerref::detail
