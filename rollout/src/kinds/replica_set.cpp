// A ReplicaSet is a revision if a Deployment owns it. Otherwise it is a workload with one revision,
// since a new template replaces none of its Pods.
#include "judge/judge.hpp"
#include "kinds/decode/workload_record.hpp"
#include "kinds/registry.hpp"

namespace rootward::rollout::detail {
namespace {

constexpr std::array kReplicaSetSpec{
    kReplicas,
    template_digest<&Spec::digest>("template", 3),
    integer<&Spec::min_ready_seconds>("minReadySeconds", 4),
};
constexpr auto kReplicaSetCondition = condition_fields(3, 4);
constexpr std::array kReplicaSetStatus{
    integer<&Status::replicas>("replicas", 1),
    integer<&Status::observed_generation>("observedGeneration", 3),
    integer<&Status::ready>("readyReplicas", 4),
    integer<&Status::available>("availableReplicas", 5),
    each<&Status::conditions>("conditions", 6, kReplicaSetCondition),
};
constexpr auto kReplicaSet = workload_fields(kReplicaSetSpec, kReplicaSetStatus);

Workload replica_set_from(const TrackedKind& type, const Record& record) {
  Workload workload = workload_from(type, record);
  workload.updated = workload.replicas;
  return workload;
}

Workload replica_set_as_workload(const TrackedKind& type, const Item& item) {
  return replica_set_from(type, read_record(item, kReplicaSet, true));
}

Projection project_replica_set(const TrackedKind& type, const Item& item,
                               const ReadOptions& options) {
  const Record record = read_record(item, kReplicaSet, options.keeps_labels);
  auto [projection, owner] = record.meta.start_projection(type);
  if (owner != nullptr && owner->has_revisions_of(type)) {
    projection.value = revision_from(type, record);
  } else {
    projection.value = replica_set_from(type, record);
  }
  return std::move(projection);
}

}  // namespace

const TrackedKind& replica_set_kind() {
  static const TrackedKind kind{
      .kind = {"apps/v1", "ReplicaSet"},
      .resource = "replicasets",
      .role = TrackedKind::Role::WorkloadOrRevision,
      .protobuf = true,
      .project = project_replica_set,
      .project_as_workload = replica_set_as_workload,
      .judge = judge_by_pods,
      .rules = RolloutRules{.hard_timeout = &Limits::replica_set_timeout,
                            .is_finished = totals_are_right},
  };
  return kind;
}

}  // namespace rootward::rollout::detail
