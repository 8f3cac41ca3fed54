// Drift that an apply cannot undo, because it merges. It adds our port or container beside one that
// was renumbered or renamed, and our choice beside another that rules it out, such as `value`
// beside `valueFrom`. The server then refuses every apply, or Pods run the container twice. Pure
// functions.
#pragma once

#include "rootward/kube/error.hpp"
#include "rootward/kube/json.hpp"

namespace rootward::detail {

// Whether an apply was refused for what a merge may have put side by side.
bool is_merge_clash(const Error& error);
// The one such pair that the server accepts: `valueFrom` beside an empty `value` of ours.
bool has_overridden_variable(const Json& manifest, const Json& live);
// A JSON Patch that puts the manifest's ports and choices in the place of those they clash with.
Json clashing_parts_patch(const Json& manifest, const Json& live);

// Whether the manifest has a container that is absent from a fieldsV1 tree.
bool has_lost_container(const Json& manifest, const Json& fields);
// A JSON Patch that gives each missing container's name to the one other that runs its program.
Json container_names_patch(const Json& manifest, const Json& live);

}  // namespace rootward::detail
