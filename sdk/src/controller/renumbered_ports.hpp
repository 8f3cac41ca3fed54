// Ports are merged by number, but their names must differ too. So once a port has another number,
// every apply adds ours beside it, and is refused.
#pragma once

#include "rootward/kube/client.hpp"

namespace rootward::detail {

bool is_clash_of_port_names(const Error& error);

// Puts the manifest's ports in the place of those that have their names but other numbers, and
// leaves them to no field manager. Returns whether there were any. Throws Error.
bool restore_renumbered_ports(const Client& client, const Object& manifest, const Object& live);

}  // namespace rootward::detail
