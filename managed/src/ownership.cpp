#include "rootward/managed/ownership.hpp"

#include "rootward/managed/names.hpp"
#include "rootward/ownerref/detail/workload.hpp"
#include "rootward/ownerref/walk.hpp"

namespace rootward::managed {

std::optional<OwnerReference> choose_owner(const ownerref::Chain& ours,
                                           const Incumbent& incumbent) {
  const ownerref::Link& root = ours.root();
  const ownerref::Link& controller = incumbent.chain.start();
  if (controller.uid() == root.uid()) return root.reference();

  // Its kind may be missing only while the server that provides it is down.
  if (ours.ending() == ownerref::Ending::NotServed && root.controller() &&
      root.controller()->uid == controller.uid()) {
    return controller.reference();
  }
  if (!controller.verified() && incumbent.chain.ending() != ownerref::Ending::Refused) {
    return root.reference();
  }

  // A Pod or revision of our workload, ours or an older one, would take the object with it.
  const std::string workload = ownerref::detail::find_workload(ours).reference.uid;
  const bool below_workload = controller.uid() != workload && incumbent.chain.contains(workload);
  if (below_workload || controller.uid() == ours.start().uid()) return root.reference();

  if (ours.contains(controller.uid()) || controller.uid() == workload || incumbent.above_stop) {
    return root.verified() ? root.reference() : controller.reference();
  }

  // It may be on the part of our chain that we cannot see, or an earlier revision.
  if (ours.ending() == ownerref::Ending::Refused) {
    const std::string name = ownerref::workload_name(ours).text();
    const bool named_like_us =
        controller.name() == name ||
        (controller.kind().same_as(root.kind()) && controller.name().starts_with(name + "-"));
    if (incumbent.serves_us || named_like_us) return controller.reference();
  }
  return std::nullopt;
}

std::optional<OwnerReference> claim(const Client& client, const ownerref::Chain& ours,
                                    const std::optional<Object>& live,
                                    const ClaimOptions& options) {
  const OwnerReference& root = ours.root().reference();
  auto taken_over = options.adopt ? std::optional(root) : std::nullopt;
  if (!live) return root;
  if (!has_labels(live->labels(), options.marks)) return taken_over;
  const auto controller = live->controller();
  if (!controller || controller->uid == root.uid) return root;

  Incumbent incumbent{.chain = ownerref::walk_from(client, *controller, live->ns()),
                      .serves_us = options.serves_us};
  if (ours.ending() == ownerref::Ending::StopKind) {
    incumbent.above_stop =
        ownerref::walk_from(client, root, ours.root().ns()).contains(controller->uid);
  }
  const auto owner = choose_owner(ours, incumbent);
  return owner ? owner : taken_over;
}

}  // namespace rootward::managed
