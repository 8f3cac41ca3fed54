// Following controller references to the root owner, through any kind that discovery knows. Reads
// metadata only, and needs `get` on each owner. Thread-safe.
#pragma once

#include <string>
#include <string_view>

#include "rootward/kube/client.hpp"
#include "rootward/ownerref/chain.hpp"

namespace rootward::ownerref {

struct WalkOptions {
  std::string stop_at_kind{};  // ends the walk at the first owner of this kind; see kind_matches
};

// A forbidden read, a missing owner or a cycle ends the chain: see Chain::ending. Any other failed
// request throws Error, since it tells nothing about the owners.
Chain walk(const Client& client, const Object& object, const WalkOptions& options = {});

// The same, from a reference held by an object in namespace `ns`. If what it names is gone or not
// served, the chain is that one unverified link.
Chain walk_from(const Client& client, const OwnerReference& owner, std::string_view ns,
                const WalkOptions& options = {});

// Turns a plural or short name, such as "deploy", into a spelling that kind_matches takes. Leaves
// alone one that discovery does not know, since its kind may be installed later. Throws Error.
std::string resolve_kind(const Client& client, std::string_view spelling);

}  // namespace rootward::ownerref
