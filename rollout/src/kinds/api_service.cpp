// An APIService is unavailable while the Pods behind it start, so no reason for that is a failure.
#include "kinds/decode/object_kind.hpp"
#include "status/signals.hpp"

namespace rootward::rollout::detail {
namespace {

Reading read_api_service(const TrackedKind&, const Object& object) {
  const StatusCondition available = condition_named(object, "Available");
  if (available.is_true()) return {Reason::Ready, "it is Available"};
  return {Reason::NotReady, "it is not Available" + available.detail(),
          "Check that spec.service has Ready Pods, and that the API server can reach them and "
          "trusts their certificate"};
}

}  // namespace

const TrackedKind& api_service_kind() {
  static const TrackedKind kind =
      object_kind({"apiregistration.k8s.io/v1", "APIService"}, "apiservices", read_api_service);
  return kind;
}

}  // namespace rootward::rollout::detail
