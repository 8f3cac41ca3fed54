// Drift that an apply cannot undo, because it merges. It adds our port or container beside one that
// was renumbered or renamed, and our choice beside another that rules it out, such as `value`
// beside `valueFrom`. The server then refuses every apply, or Pods run the container twice.
#pragma once

#include "rootward/kube/client.hpp"

namespace rootward::detail {

// Whether an apply was refused for what a merge may have put side by side.
bool is_merge_clash(const Error& error);
// Whether the manifest has a container that is absent from a fieldsV1 tree.
bool has_lost_container(const Json& manifest, const Json& fields);

// These two read the object, unless it has another uid, and leave what they repair to no field
// manager. They return whether there was anything to repair, and throw Error.

// Puts the manifest's ports and choices in the place of those that they clash with.
bool replace_clashing_parts(const Client& client, const Object& manifest, const std::string& uid);
// Gives the name of each missing container to the one other that runs the same program.
bool restore_container_names(const Client& client, const Object& manifest, const std::string& uid);

}  // namespace rootward::detail
