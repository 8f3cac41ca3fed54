// A ControllerRevision records one template of a StatefulSet or a DaemonSet.
#include "kinds/decode/workload_record.hpp"
#include "kinds/registry.hpp"

namespace rootward::rollout::detail {
namespace {

using rootward::detail::json_group;

constexpr std::array kControllerRevision{kMeta, integer<&Record::revision>("revision", 3)};
constexpr std::array kSavedSpec{template_digest<&Spec::digest>("template", 0)};
constexpr std::array kSavedWorkload{child<&Record::spec>("spec", 0, kSavedSpec)};
constexpr std::array kRevisionData{json_group("data", 2, kSavedWorkload)};

Projection project_controller_revision(const TrackedKind& type, const Item& item,
                                       const ReadOptions&) {
  Record record = read_record(item, kControllerRevision, false);
  auto [projection, owner] = record.meta.start_projection(type);
  if (owner == nullptr || !owner->has_revisions_of(type)) return std::move(projection);

  decode(item, kRevisionData, record);  // only now, since other controllers keep anything there
  Revision revision = revision_from(type, record);
  revision.pod_label = owner->rules->labels_pods_with_revision_name ? stable_hash(record.meta.name)
                                                                    : record.meta.revision_label;
  projection.value = std::move(revision);
  return std::move(projection);
}

}  // namespace

const TrackedKind& controller_revision_kind() {
  static const TrackedKind kind{
      .kind = {"apps/v1", "ControllerRevision"},
      .resource = "controllerrevisions",
      .role = TrackedKind::Role::Revision,
      .protobuf = true,
      .project = project_controller_revision,
  };
  return kind;
}

}  // namespace rootward::rollout::detail
