#include "rootward/ownerref/chain.hpp"

#include <algorithm>
#include <utility>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/ownerref/detail/find_workload.hpp"

namespace rootward::ownerref {

using rootward::detail::lowercase;

namespace {

// Kinds of which a controller makes a new one for each upgrade or run.
bool is_revision(const Kind& kind) {
  return kind.same_as({"apps/v1", "ReplicaSet"}) || kind.same_as({"v1", "ReplicationController"}) ||
         kind.same_as({"batch/v1", "Job"});
}

// The name of the workload that made a revision, if the Pod's labels show it.
std::optional<std::string> parent_name(const OwnerReference& revision, const Labels& pod_labels) {
  const std::string& name = revision.name;
  for (const auto& [key, value] : pod_labels) {
    if (revision.kind.same_as({"apps/v1", "ReplicaSet"}) && key.ends_with("pod-template-hash") &&
        name.size() > value.size() + 1 && name.ends_with(fmt::format("-{}", value))) {
      return name.substr(0, name.size() - value.size() - 1);
    }
    if (revision.kind.same_as({"v1", "ReplicationController"}) && key == "deploymentconfig" &&
        name.starts_with(fmt::format("{}-", value))) {
      return value;
    }
  }
  return std::nullopt;
}

}  // namespace

Link::Link(const Object& object)
    : reference_{object.kind(), object.name(), object.uid()},
      ns_(object.ns()),
      verified_(true),
      deleting_(object.deleting()),
      labels_(object.labels()),
      controller_(object.controller()) {}

Link::Link(OwnerReference reference, std::string ns)
    : reference_(std::move(reference)), ns_(std::move(ns)) {}

std::string Link::text() const {
  return printable(fmt::format("{}/{}", kind().name(), name()));
}

Chain::Chain(std::vector<Link> links, Ending ending, std::string message)
    : links_(std::move(links)), ending_(ending), message_(std::move(message)) {
  if (links_.empty()) throw bad_input("an owner chain needs at least one link");
}

bool Chain::contains(std::string_view uid) const {
  return std::ranges::count(links_, uid, &Link::uid) != 0;
}

detail::WorkloadPlace detail::find_workload(const Chain& chain) {
  const auto& links = chain.links();
  WorkloadPlace place{.reference = chain.start().reference()};
  while (place.index < links.size() && (place.index == 0 || is_revision(place.reference.kind))) {
    const auto& controller = links[place.index].controller();
    if (!controller || controller->kind.same_as({"v1", "Node"})) break;
    place = {*controller, place.index + 1};
  }
  return place;
}

bool detail::is_terminating(const Chain& chain) {
  return chain.ending() == Ending::OwnerGone || std::ranges::any_of(chain.links(), &Link::deleting);
}

WorkloadName workload_name(const Chain& chain) {
  const auto [workload, index] = detail::find_workload(chain);
  if (!is_revision(workload.kind)) return {workload.name, true};
  // Also when the revision was read and has no controller: it is an orphan, and a reinstall will
  // put its workload back.
  if (auto parent = parent_name(workload, chain.start().labels()))
    return {std::move(*parent), true};
  return {workload.name, index < chain.links().size() && chain.links()[index].verified()};
}

bool kind_matches(std::string_view spelling, const Kind& kind) {
  const std::string wanted = lowercase(spelling);
  const std::string name = lowercase(kind.name());
  return !wanted.empty() && (wanted == name || wanted == fmt::format("{}.{}", name, kind.group()) ||
                             wanted == fmt::format("{}.{}.{}", name, kind.version(), kind.group()));
}

}  // namespace rootward::ownerref
