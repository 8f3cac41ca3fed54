#include "kinds/registry.hpp"

#include "kinds/decode/workload_record.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/wording.hpp"
#include "rootward/rollout/detail/rights.hpp"
#include "rootward/rollout/kinds.hpp"

namespace rootward::rollout::detail {

// Declares the function too, so that a kind needs one line here and no header.
#define ROOTWARD_ADD_KIND(describe) \
  const TrackedKind& describe();    \
  all.push_back(&(describe)())

const std::vector<const TrackedKind*>& built_in_kinds() {
  static const auto kinds = [] {
    std::vector<const TrackedKind*> all;
    ROOTWARD_ADD_KIND(deployment_kind);
    ROOTWARD_ADD_KIND(stateful_set_kind);
    ROOTWARD_ADD_KIND(daemon_set_kind);
    ROOTWARD_ADD_KIND(replica_set_kind);
    ROOTWARD_ADD_KIND(controller_revision_kind);
    ROOTWARD_ADD_KIND(pod_kind);
    ROOTWARD_ADD_KIND(event_kind);
    return all;
  }();
  return kinds;
}

const std::vector<const TrackedKind*>& optional_kinds() {
  static const auto kinds = [] {
    std::vector<const TrackedKind*> all;
    ROOTWARD_ADD_KIND(job_kind);
    ROOTWARD_ADD_KIND(lone_pod_kind);
    ROOTWARD_ADD_KIND(cron_job_kind);
    ROOTWARD_ADD_KIND(persistent_volume_claim_kind);
    ROOTWARD_ADD_KIND(service_kind);
    ROOTWARD_ADD_KIND(ingress_kind);
    ROOTWARD_ADD_KIND(horizontal_pod_autoscaler_kind);
    ROOTWARD_ADD_KIND(pod_disruption_budget_kind);
    ROOTWARD_ADD_KIND(custom_resource_definition_kind);
    ROOTWARD_ADD_KIND(api_service_kind);
    ROOTWARD_ADD_KIND(namespace_kind);
    return all;
  }();
  return kinds;
}

#undef ROOTWARD_ADD_KIND

const TrackedKind* find_kind(const Kind& kind) {
  const std::string_view group = kind.group() == "events.k8s.io" ? "" : kind.group();
  for (const TrackedKind* known : built_in_kinds()) {
    if (known->kind.name() == kind.name() && known->kind.group() == group) return known;
  }
  return nullptr;
}

const TrackedKind& workload_kind(const Kind& kind) {
  if (const TrackedKind* known = find_kind(kind); known != nullptr && known->is_workload()) {
    return *known;
  }
  std::vector<std::string> names;
  for (const Kind& workload : workload_kinds()) names.push_back(workload.name());
  throw bad_input("cannot judge the kind {} of {}: a workload is a {} of apps/v1",
                  rootward::detail::in_quotes(kind.name()),
                  rootward::detail::in_quotes(kind.api_version()),
                  rootward::detail::list_all(names, "or"));
}

const TrackedKind* find_judged_kind(const Kind& kind) {
  for (const auto* kinds : {&built_in_kinds(), &optional_kinds()}) {
    for (const TrackedKind* known : *kinds) {
      if (known->is_workload() && known->kind.same_as(kind)) return known;
    }
  }
  return nullptr;
}

bool is_wanted(const TrackedKind& type, const ReadOptions& options) {
  return options.wanted != nullptr ? options.wanted->contains(&type)
                                   : std::ranges::count(built_in_kinds(), &type) > 0;
}

Projection project(const Item& item, bool keeps_labels) {
  const TrackedKind* known = find_kind(item.kind());
  const TrackedKind& type = known != nullptr ? *known : workload_kind(item.kind());
  return type.project(type, item, {keeps_labels});
}

Workload project_workload(const Item& item) {
  const TrackedKind& type = workload_kind(item.kind());
  if (type.project_as_workload != nullptr) return type.project_as_workload(type, item);
  return std::get<Workload>(type.project(type, item, {}).value);
}

Uid project_uid(const Item& item) {
  static constexpr std::array kIdentity{kMeta};
  return read_record(item, kIdentity, false).meta.identity(item.kind());
}

const Kind& Workload::kind() const {
  return type->kind;
}

bool is_scalable(const Workload& workload) {
  return workload.type->rules && workload.type->rules->scalable;
}

bool replaces_pods(const Workload& workload) {
  return !workload.type->rules || workload.type->rules->revisions != nullptr;
}

std::vector<std::string> workload_resources(bool scalable) {
  std::vector<std::string> resources;
  for (const TrackedKind* type : built_in_kinds()) {
    if (type->rules && type->rules->scalable == scalable) {
      resources.emplace_back(type->resource);
    }
  }
  std::ranges::sort(resources);
  return resources;
}

rootward::detail::Rights tracker_rights() {
  rootward::detail::Rights rights;
  for (const TrackedKind* type : built_in_kinds()) {
    rights.push_back({.group = std::string(type->kind.group()),
                      .resource = std::string(type->resource),
                      .verbs = {"list", "watch"},
                      .scope = rootward::detail::Right::Scope::Watched});
  }
  return rights;
}

}  // namespace rootward::rollout::detail

namespace rootward::rollout {

const std::vector<Kind>& workload_kinds() {
  static const auto kinds = [] {
    std::vector<Kind> all;
    for (const detail::TrackedKind* type : detail::built_in_kinds()) {
      if (type->is_workload()) all.push_back(type->kind);
    }
    return all;
  }();
  return kinds;
}

const std::vector<Kind>& other_built_in_kinds() {
  static const auto kinds = [] {
    std::vector<Kind> all;
    for (const detail::TrackedKind* type : detail::optional_kinds()) all.push_back(type->kind);
    return all;
  }();
  return kinds;
}

bool is_judged_by_pods(const Kind& kind) {
  const detail::TrackedKind* type = detail::find_judged_kind(kind);
  return type != nullptr && type->rules;
}

}  // namespace rootward::rollout
