// A kind that has no file here: a custom resource, or one such as ConfigMap.
#include "kinds/decode/object_kind.hpp"
#include "kinds/registry.hpp"
#include "rootward/kube/watch.hpp"
#include "rootward/rollout/kinds.hpp"
#include "status/status.hpp"

namespace rootward::rollout::detail {
namespace {

// The other kinds of Kubernetes' own have no status, or one that only counts, as a quota's does.
bool reports_readiness(const Kind& kind) {
  return is_custom_resource(kind) || kind.name() == "Node" || kind.name() == "PersistentVolume" ||
         kind.name() == "ReplicationController";
}

Reading read_any_kind(const TrackedKind& type, const Object& object) {
  if (!reports_readiness(type.kind)) return {.has_status = false};
  return read_any_status(object, type.hints);
}

}  // namespace

TrackedKind describe_kind(const Kind& kind) {
  TrackedKind type = object_kind(kind, "", read_any_kind);
  type.may_own_workloads = reports_readiness(kind);
  type.metadata_only = kind.same_as({"v1", "Secret"});
  if (!reports_readiness(kind)) type.hints.use = StatusUse::Never;
  return type;
}

TrackedKind describe_kind(const Client& client, const ApiResource& resource) {
  TrackedKind type = describe_kind(resource.kind);
  if (type.hints.use == StatusUse::Never) return type;
  type.hints.use = resource.has_status ? StatusUse::Possibly : StatusUse::Never;
  try {
    const auto definition = client.get({"apiextensions.k8s.io/v1", "CustomResourceDefinition"},
                                       {"", resource.qualified_name()});
    if (definition) type.hints = hints_in(*definition, resource.kind.version());
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;  // few accounts may read definitions
  }
  return type;
}

}  // namespace rootward::rollout::detail
