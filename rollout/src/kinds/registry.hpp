// The kinds that verdicts read. docs/architecture.md shows how to add one. Thread-safe.
#pragma once

#include <vector>

#include "model/tracked_kind.hpp"
#include "rootward/kube/client.hpp"

namespace rootward::rollout::detail {

// The workloads, and the evidence about them. Owners come before what they own.
const std::vector<const TrackedKind*>& built_in_kinds();
// Those that are judged only when someone asks for them.
const std::vector<const TrackedKind*>& optional_kinds();

// Of built_in_kinds(), in any version. Null if it is none of them.
const TrackedKind* find_kind(const Kind& kind);
// The same, but only a workload will do. Throws Error (BadInput).
const TrackedKind& workload_kind(const Kind& kind);
// What gives the verdict on such an object: a workload, or one of optional_kinds(). Else null.
const TrackedKind* find_judged_kind(const Kind& kind);
bool is_wanted(const TrackedKind& type, const ReadOptions& options);

// For the kinds that have no entry. The last makes a request, and throws Error.
TrackedKind describe_kind(const CustomKind& custom);
TrackedKind describe_kind(const Kind& kind);
TrackedKind describe_kind(const Client& client, const ApiResource& resource);

// The kinds that others refer to.
const TrackedKind& replica_set_kind();
const TrackedKind& controller_revision_kind();
const TrackedKind& pod_kind();
const TrackedKind& lone_pod_kind();
const TrackedKind& event_kind();

// For an object of a built-in kind. Each throws Error (BadInput).
Projection project(const Item& item, bool keeps_labels = true);
Uid project_uid(const Item& item);  // of any kind

}  // namespace rootward::rollout::detail
