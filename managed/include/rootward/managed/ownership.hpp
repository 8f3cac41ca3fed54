// Whether an object of our name is ours, and which controller it should have. Thread-safe.
#pragma once

#include <optional>

#include "rootward/kube/client.hpp"
#include "rootward/ownerref/chain.hpp"

namespace rootward::managed {

// An existing object's controller, with what walks have shown about it.
struct CurrentOwner {
  ownerref::Chain chain;    // from the controller upwards
  bool above_stop = false;  // it is one of our owners, above where our walk was told to stop
  bool serves_us = false;   // the object points at our Pod
};

// Pure. The controller for an object that has our labels, or nothing if it is someone else's.
// An unverified root never replaces a live controller, unless that is only one of our revisions.
std::optional<OwnerReference> choose_owner(const ownerref::Chain& ours,
                                           const CurrentOwner& current);

struct ClaimOptions {
  Labels labels{};  // that mark it as ours
  bool adopt = false;
  bool serves_us = false;
};

// The same for any object, even an absent one. It makes the walks that this needs. Throws Error.
std::optional<OwnerReference> claim(const Client& client, const ownerref::Chain& ours,
                                    const std::optional<Object>& live, const ClaimOptions& options);

}  // namespace rootward::managed
