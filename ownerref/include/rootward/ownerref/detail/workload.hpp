// Where on a Pod's chain its workload is. Pure functions.
#pragma once

#include <cstddef>

#include "rootward/ownerref/chain.hpp"

namespace rootward::ownerref::detail {

struct WorkloadPlace {
  OwnerReference reference{};
  std::size_t index = 0;  // 0 for a bare Pod; one past the root if the walk ended below it
};

// The Pod's nearest controller that is more than one revision or run of something else.
WorkloadPlace find_workload(const Chain& chain);

// Our Pod or one of its owners is being deleted, or is gone already.
bool is_going(const Chain& chain);

}  // namespace rootward::ownerref::detail
