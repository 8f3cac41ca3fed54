#include "kinds/decode/metadata.hpp"

#include <fmt/core.h>
#include <charconv>

#include "kinds/registry.hpp"

namespace rootward::rollout::detail {
namespace {

using rootward::detail::stable_hash;

std::int64_t number_in(std::string_view digits) {
  std::int64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

}  // namespace

void Metadata::label(std::string_view key, std::string_view value) {
  if (keeps_labels) labels.insert_or_assign(std::string(key), std::string(value));
  if (key == "controller-revision-hash") revision_label = stable_hash(value);
  if (key == "pod-template-generation") template_generation = number_in(value);
}

void Metadata::annotation(std::string_view key, std::string_view value) {
  if (key == "rootward.io/skip") skipped = value == "true";
  if (key == "rootward.io/timeout") timeout = value;
  if (key == "rootward.io/health-check-timeout") health_check_timeout = value;
  if (key == "rootward.io/rollout-timeout") rollout_timeout = value;
  if (key == "rootward.io/stable-for") stable_for = value;
  if (key == "rootward.io/crash-loop-grace") crash_loop_grace = value;
  if (key == "kubectl.kubernetes.io/default-container") default_container = value;
  if (key == "deployment.kubernetes.io/revision") revision_number = number_in(value);
  if (key == "deprecated.daemonset.template.generation") template_generation = number_in(value);
}

std::optional<OwnerReference> Metadata::controller() const {
  for (const OwnerRecord& owner : owners) {
    if (owner.controller) {
      return OwnerReference{Kind(owner.api_version, owner.kind), owner.name, owner.uid};
    }
  }
  return {};
}

Uid Metadata::identity(const Kind& kind) const {
  // No owner reference can name a derived identity, so such an object owns nothing.
  return uid.empty() ? Uid::of(fmt::format("\n{}/{}/{}", kind.name(), ns, name)) : Uid::of(uid);
}

std::pair<Projection, const TrackedKind*> Metadata::start_projection(
    const TrackedKind& type) const {
  Projection projection{&type, identity(type.kind), {}, ns};
  const auto owner = std::ranges::find_if(owners, &OwnerRecord::controller);
  if (owner == owners.end()) return {std::move(projection), nullptr};
  projection.owner = Uid::of(owner->uid);
  return {std::move(projection), find_judged_kind({owner->api_version, owner->kind})};
}

}  // namespace rootward::rollout::detail
