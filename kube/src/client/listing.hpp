// What a watch needs of lists besides their items.
#pragma once

#include "rootward/kube/detail/listing.hpp"

namespace rootward::detail {

// The resourceVersion that a list would have now, for the price of one item's metadata.
std::string newest_version(const Client& client, const Kind& kind, const ListOptions& options);

}  // namespace rootward::detail
