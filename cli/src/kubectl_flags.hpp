// kubectl's connection flags, so that a command reaches the cluster that kubectl would.
#pragma once

#include "rootward/sdk/flags.hpp"

namespace rootward::cli {

// All of them. It also makes `options` prefer a kubeconfig to the Pod's account, as kubectl does.
void add_kubectl_flags(Flags& flags, ConnectOptions& options);
// Those that an Operator lacks: --server, --token, --as and the like.
void add_override_flags(Flags& flags, KubeconfigOverrides& overrides);

}  // namespace rootward::cli
