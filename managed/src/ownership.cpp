#include "rootward/managed/ownership.hpp"

#include "rootward/managed/names.hpp"
#include "rootward/ownerref/detail/find_workload.hpp"
#include "rootward/ownerref/walk.hpp"

namespace rootward::managed {

std::optional<OwnerReference> choose_owner(const ownerref::Chain& ours,
                                           const CurrentOwner& current) {
  const ownerref::Link& root = ours.root();
  const ownerref::Link& controller = current.chain.start();
  if (controller.uid() == root.uid()) return root.reference();

  // Its kind may be missing only while the server that provides it is down.
  if (ours.ending() == ownerref::Ending::NotServed && root.controller() &&
      root.controller()->uid == controller.uid()) {
    return controller.reference();
  }
  if (!controller.verified() && current.chain.ending() != ownerref::Ending::Refused) {
    return root.reference();
  }

  // A Pod or revision of our workload, ours or an older one, would get the object collected.
  const std::string workload = ownerref::detail::find_workload(ours).reference.uid;
  const bool below_workload = controller.uid() != workload && current.chain.contains(workload);
  if (below_workload || controller.uid() == ours.start().uid()) return root.reference();

  if (ours.contains(controller.uid()) || controller.uid() == workload || current.above_stop) {
    return root.verified() ? root.reference() : controller.reference();
  }

  // It may be on the part of our chain that we cannot see, or an earlier revision.
  if (ours.ending() == ownerref::Ending::Refused) {
    const std::string name = ownerref::workload_name(ours).text();
    const bool named_like_us =
        controller.name() == name ||
        (controller.kind().same_as(root.kind()) && controller.name().starts_with(name + "-"));
    if (current.serves_us || named_like_us) return controller.reference();
  }
  return std::nullopt;
}

std::optional<OwnerReference> claim(const Client& client, const ownerref::Chain& ours,
                                    const std::optional<Object>& live,
                                    const ClaimOptions& options) {
  const OwnerReference& root = ours.root().reference();
  auto taken_over = options.adopt ? std::optional(root) : std::nullopt;
  if (!live) return root;
  if (!has_labels(live->labels(), options.labels)) return taken_over;
  const auto controller = live->controller();
  if (!controller || controller->uid == root.uid) return root;

  CurrentOwner current{.chain = ownerref::walk_from(client, *controller, live->ns()),
                       .serves_us = options.serves_us};
  if (ours.ending() == ownerref::Ending::StopKind) {
    current.above_stop =
        ownerref::walk_from(client, root, ours.root().ns()).contains(controller->uid);
  }
  const auto owner = choose_owner(ours, current);
  return owner ? owner : taken_over;
}

}  // namespace rootward::managed
