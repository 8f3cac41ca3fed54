// An Ingress is ready once a controller has given it an address.
#include "kinds/decode/object_kind.hpp"
#include "status/signals.hpp"

namespace rootward::rollout::detail {
namespace {

Reading read_ingress(const TrackedKind&, const Object& object) {
  if (auto ready = read_load_balancer(object)) return *ready;
  return {Reason::NotReady, "it has no address yet",
          "Check that a controller serves its ingressClassName. If that one publishes no "
          "addresses, pass --ready-when ingress:create"};
}

}  // namespace

const TrackedKind& ingress_kind() {
  static const TrackedKind kind =
      object_kind({"networking.k8s.io/v1", "Ingress"}, "ingresses", read_ingress);
  return kind;
}

}  // namespace rootward::rollout::detail
