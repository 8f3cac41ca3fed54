// A definition is ready once the API server serves its kind.
#include "kinds/decode/object_kind.hpp"
#include "status/signals.hpp"

namespace rootward::rollout::detail {
namespace {

Reading read_custom_resource_definition(const TrackedKind&, const Object& object) {
  if (const StatusCondition names = condition_named(object, "NamesAccepted"); names.is_false()) {
    return {.reason = Reason::ReportedFailure,
            .message = "its names are not accepted" + names.detail(),
            .advice = "Change spec.names, or delete the definition that has those names",
            .since = names.changed};
  }
  const StatusCondition established = condition_named(object, "Established");
  if (!established.is_true()) {
    return {Reason::NotReady, "it is not Established" + established.detail(),
            "Read the API server's log"};
  }
  return {Reason::Ready, condition_named(object, "NonStructuralSchema").is_true()
                             ? "it is Established, though its schema is not structural"
                             : "it is Established"};
}

}  // namespace

const TrackedKind& custom_resource_definition_kind() {
  static const TrackedKind kind =
      object_kind({"apiextensions.k8s.io/v1", "CustomResourceDefinition"},
                  "customresourcedefinitions", read_custom_resource_definition);
  return kind;
}

}  // namespace rootward::rollout::detail
