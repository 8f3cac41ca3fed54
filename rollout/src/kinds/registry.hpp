// The kinds that verdicts read. docs/architecture.md shows how to add one. Thread-safe.
#pragma once

#include <vector>

#include "model/tracked_kind.hpp"

namespace rootward::rollout::detail {

// Owners come before what they own.
const std::vector<const TrackedKind*>& built_in_kinds();
// Of the built-in kinds, in any version. Null if it is none of them.
const TrackedKind* find_kind(const Kind& kind);
// The same, but only a workload will do. Throws Error (BadInput).
const TrackedKind& workload_kind(const Kind& kind);

TrackedKind describe_kind(const CustomKind& custom);

// The kinds that others refer to.
const TrackedKind& replica_set_kind();
const TrackedKind& controller_revision_kind();
const TrackedKind& pod_kind();
const TrackedKind& event_kind();

// For an object of a built-in kind. Each throws Error (BadInput).
Projection project(const Item& item, bool keeps_labels = true);
Uid project_uid(const Item& item);  // of any kind

}  // namespace rootward::rollout::detail
