// Which kinds get which sort of verdict, as far as is known without a cluster. Pure functions.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "rootward/kube/kind.hpp"

namespace rootward::rollout {

// Those that are judged unless you choose others: Deployment, StatefulSet, DaemonSet and
// ReplicaSet.
const std::vector<Kind>& workload_kinds();
// The others that have rules of their own, such as Job, Pod and Service. Any further kind is judged
// by what its status says.
const std::vector<Kind>& other_built_in_kinds();

bool is_judged_by_pods(const Kind& kind);   // a workload, a Job or a Pod
bool is_custom_resource(const Kind& kind);  // Kubernetes itself does not define its group

// Whether kubectl would take `spelling` for `kind`: its name, its plural or a built-in short name,
// perhaps followed by .GROUP or .VERSION.GROUP.
bool spells(std::string_view spelling, const Kind& kind);
// The one of either list above that it spells.
std::optional<Kind> built_in_kind_named(std::string_view spelling);

}  // namespace rootward::rollout
