// Deleting the children that the garbage collector does not know of.
#pragma once

#include "reconcile_call.hpp"

namespace rootward::detail {

// Returns once the server has accepted each deletion. Throws Error.
void delete_children_elsewhere(const ReconcileCall& call);

}  // namespace rootward::detail
