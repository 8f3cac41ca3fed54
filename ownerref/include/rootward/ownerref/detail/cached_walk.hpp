// For walks that are many, and can lag the cluster by a moment.
#pragma once

#include "rootward/ownerref/walk.hpp"

namespace rootward::ownerref::detail {

// As walk_from, but an owner that the client's Operator has cached takes no request.
Chain walk_through_cache(const Client& client, const OwnerReference& owner, std::string_view ns,
                         const WalkOptions& options);

}  // namespace rootward::ownerref::detail
