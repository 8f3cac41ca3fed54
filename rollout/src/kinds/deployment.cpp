// A Deployment has a ReplicaSet for each revision, and those own the Pods. Its Progressing
// condition says how its controller thinks that the rollout is going.
#include "judge/judge.hpp"
#include "kinds/decode/workload_record.hpp"
#include "kinds/registry.hpp"

namespace rootward::rollout::detail {
namespace {

constexpr std::array kDeploymentSpec{
    kReplicas,
    template_digest<&Spec::digest>("template", 3),
    group("strategy", 4, kStrategy),
    integer<&Spec::min_ready_seconds>("minReadySeconds", 5),
    flag<&Spec::paused>("paused", 7),
    integer<&Spec::progress_deadline_seconds>("progressDeadlineSeconds", 9),
};
constexpr auto kDeploymentCondition = std::apply(
    [](auto... common) {
      return std::array{common..., timestamp<&Condition::updated>("lastUpdateTime", 6)};
    },
    condition_fields(7, 4));
constexpr std::array kDeploymentStatus{
    integer<&Status::observed_generation>("observedGeneration", 1),
    integer<&Status::replicas>("replicas", 2),
    integer<&Status::updated>("updatedReplicas", 3),
    integer<&Status::available>("availableReplicas", 4),
    each<&Status::conditions>("conditions", 6, kDeploymentCondition),
    integer<&Status::ready>("readyReplicas", 7),
};
constexpr auto kDeployment = workload_fields(kDeploymentSpec, kDeploymentStatus);

void read_progressing(const Condition& condition, Workload& workload) {
  const std::string& reason = condition.reason;
  workload.progressing_updated = Stamp(condition.updated);
  if (reason == "NewReplicaSetAvailable") {
    workload.progressing = Progressing::Available;
    const auto parts = rootward::detail::split(condition.message, '"');
    if (parts.size() == 3) workload.current_revision = stable_hash(parts[1]);
  } else if (reason == "ReplicaSetCreateError") {
    workload.progressing = Progressing::CreateError;
    workload.create_error = Boxed(failed_create_from(condition.message, Stamp(condition.changed)));
  } else if (reason == "ProgressDeadlineExceeded") {
    workload.progressing = Progressing::Exceeded;
    workload.deadline_message = Boxed<std::string>(shortened(condition.message));
  } else {
    workload.progressing = condition.status == "True" ? Progressing::Moving : Progressing::Other;
  }
}

Projection project_deployment(const TrackedKind& type, const Item& item,
                              const ReadOptions& options) {
  const Record record = read_record(item, kDeployment, options.keeps_labels);
  Workload workload = workload_from(type, record);
  if (const Condition* progressing =
          record.status ? find_condition(record.status->conditions, "Progressing") : nullptr) {
    read_progressing(*progressing, workload);
  }
  return projection_of(std::move(workload));
}

const Revision* current_replica_set(const Workload& workload, std::span<const Revision> all) {
  const Revision* equal = oldest_revision(
      all, [&](const Revision& one) { return one.template_digest == workload.template_digest; });
  if (equal != nullptr) return equal;
  // Servers of two versions can spell one template differently, so during an upgrade no digest may
  // match. We then trust the condition, if it is about every Pod of this spec.
  if (workload.progressing != Progressing::Available || !workload.observed ||
      workload.updated == 0 || workload.updated != workload.replicas) {
    return nullptr;
  }
  return oldest_revision(all, [&](const Revision& one) {
    return stable_hash(one.name.view()) == workload.current_revision;
  });
}

std::optional<bool> condition_shows_active(const Evidence& evidence, const Judgement& judgement) {
  const Workload& workload = *evidence.workload;
  switch (workload.progressing) {
    case Progressing::Moving:
    case Progressing::CreateError:
    case Progressing::Exceeded:
      return true;
    case Progressing::Available:
      // A rollback can inherit the condition, which then names another ReplicaSet.
      if (!judgement.revision) return !evidence.revisions_missing;
      if (reported_complete(workload, judgement)) return false;
      return {};
    default:
      return {};
  }
}

}  // namespace

const TrackedKind& deployment_kind() {
  static const TrackedKind kind{
      .kind = {"apps/v1", "Deployment"},
      .resource = "deployments",
      .protobuf = true,
      .project = project_deployment,
      .judge = judge_by_pods,
      .rules = RolloutRules{.revisions = &replica_set_kind(),
                            .hard_timeout = &Limits::deployment_timeout,
                            .current_revision = current_replica_set,
                            .is_finished = totals_are_right,
                            .status_shows_active = condition_shows_active,
                            .revision_follows_template = true,
                            .waits_for_drain = true},
  };
  return kind;
}

}  // namespace rootward::rollout::detail
