#include "status/reading_plan.hpp"

#include <algorithm>
#include <map>

namespace rootward::cli {
namespace {

const Kind kPodKind{"v1", "Pod"};

struct Needs {
  std::set<Kind> named;
  bool all_workloads = false;
};

std::map<std::string, Needs> needs_by_namespace(const Query& query) {
  std::map<std::string, Needs> all;
  const std::set<std::string> scopes = query.scopes();
  for (const Target& target : query.targets) {
    for (const std::string& ns : scopes) {
      if (target.namespaced && target.ns.value_or(ns) != ns) continue;
      if (target.namespaced || ns == *scopes.begin()) all[ns].named.insert(*target.kind);
      if (target.may_own) all[ns].all_workloads = true;
    }
  }
  return all;
}

}  // namespace

std::vector<rollout::SnapshotOptions> reading_plan(const Query& query) {
  std::vector<rollout::SnapshotOptions> plan;
  const auto add = [&](const std::string& ns) -> rollout::SnapshotOptions& {
    return plan.emplace_back(rollout::SnapshotOptions{.ns = ns, .status_rules = query.rules});
  };
  if (query.targets.empty()) {
    for (const std::string& ns : query.scopes()) add(ns).more_kinds = query.scope_kinds;
    return plan;
  }
  for (auto& [ns, needs] : needs_by_namespace(query)) {
    // Beside its workload, a named Pod would be only evidence.
    if (needs.named.erase(kPodKind) != 0) add(ns).kinds = {kPodKind};
    if (!needs.all_workloads) {
      if (!needs.named.empty()) add(ns).kinds.assign(needs.named.begin(), needs.named.end());
      continue;
    }
    rollout::SnapshotOptions& part = add(ns);
    if (needs.named.contains({"apps/v1", "ReplicaSet"})) part.kinds = rollout::workload_kinds();
    for (const Kind& kind : rollout::workload_kinds()) needs.named.erase(kind);
    needs.named.insert({{"batch/v1", "Job"}, kPodKind});
    part.more_kinds.assign(needs.named.begin(), needs.named.end());
  }
  if (query.targets.size() == 1 && !query.targets.front().may_own) {
    for (rollout::SnapshotOptions& part : plan) part.name = query.targets.front().name;
  }
  return plan;
}

bool needs_owners(const Query& query) {
  return std::ranges::any_of(query.targets, &Target::may_own) ||
         std::ranges::any_of(query.scope_kinds, rollout::is_custom_resource);
}

}  // namespace rootward::cli
