// The kinds that are judged by what their own status says, and not by Pods.
#pragma once

#include "model/tracked_kind.hpp"

namespace rootward::rollout::detail {

using ReadObject = std::function<Reading(const TrackedKind&, const Object&)>;

// `read` is not asked about a manifest, or an object that is being deleted. Users' rules apply on
// top of it.
TrackedKind object_kind(Kind kind, std::string_view resource, ReadObject read);

// The object's metadata, with this reading.
Workload workload_with(Reading reading, const TrackedKind& type, const Item& item,
                       bool keeps_labels);

}  // namespace rootward::rollout::detail
