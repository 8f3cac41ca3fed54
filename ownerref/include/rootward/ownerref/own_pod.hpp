// Finding the Pod that this process runs in. Thread-safe.
#pragma once

#include "rootward/kube/client.hpp"

namespace rootward::ownerref {

// Reads the Pod that POD_NAME names, else the one in the service account's token, else the one
// with our hostname. Throws Error: NotInPod, with the fix, if there is no such Pod or it is not
// ours; otherwise the request's own.
Object own_pod(const Client& client);

}  // namespace rootward::ownerref
