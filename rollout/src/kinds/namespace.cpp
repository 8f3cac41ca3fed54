// A Namespace can be used until it is deleted.
#include "kinds/decode/object_kind.hpp"
#include "status/signals.hpp"

namespace rootward::rollout::detail {
namespace {

Reading read_namespace(const TrackedKind&, const Object& object) {
  if (object["status"]["phase"].string_or("") == "Terminating") {
    return {Reason::Deleting, "it is being deleted"};
  }
  return {Reason::Exists, "it exists"};
}

}  // namespace

const TrackedKind& namespace_kind() {
  static const TrackedKind kind = object_kind({"v1", "Namespace"}, "namespaces", read_namespace);
  return kind;
}

}  // namespace rootward::rollout::detail
