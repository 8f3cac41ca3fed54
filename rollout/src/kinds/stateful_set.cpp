// A StatefulSet owns numbered Pods, and replaces them in order. Its status names the
// ControllerRevision that it is leaving, and the one that it is moving to.
#include "judge/judge.hpp"
#include "kinds/decode/workload_record.hpp"
#include "kinds/registry.hpp"

namespace rootward::rollout::detail {
namespace {

constexpr std::array kPartition{integer<&Spec::partition>("partition", 1)};
constexpr std::array kPartitionedStrategy{kStrategyType, group("rollingUpdate", 2, kPartition)};
constexpr std::array kOrdinals{integer<&Spec::first_ordinal>("start", 1)};
constexpr std::array kStatefulSetSpec{
    kReplicas,
    template_digest<&Spec::digest>("template", 3),
    text<&Spec::pod_management>("podManagementPolicy", 6),
    group("updateStrategy", 7, kPartitionedStrategy),
    integer<&Spec::min_ready_seconds>("minReadySeconds", 9),
    group("ordinals", 11, kOrdinals),
};
constexpr std::array kStatefulSetStatus{
    integer<&Status::observed_generation>("observedGeneration", 1),
    integer<&Status::replicas>("replicas", 2),
    integer<&Status::ready>("readyReplicas", 3),
    integer<&Status::current>("currentReplicas", 4),
    integer<&Status::updated>("updatedReplicas", 5),
    text<&Status::current_revision>("currentRevision", 6),
    text<&Status::update_revision>("updateRevision", 7),
    integer<&Status::available>("availableReplicas", 11),
};
constexpr auto kStatefulSet = workload_fields(kStatefulSetSpec, kStatefulSetStatus);

Projection project_stateful_set(const TrackedKind& type, const Item& item,
                                const ReadOptions& options) {
  const Record record = read_record(item, kStatefulSet, options.keeps_labels);
  Workload workload = workload_from(type, record);
  // A saved object may lack both counters. Only protobuf spells out an `updated` of zero.
  if (record.status && !record.status->available && workload.ready == workload.replicas &&
      workload.min_ready_seconds == 0) {
    workload.available = workload.ready;
  }
  if (workload.updated == 0 && workload.current_revision == workload.update_revision) {
    workload.updated = workload.current;
  }
  return projection_of(std::move(workload));
}

const Revision* update_revision(const Workload& workload, std::span<const Revision> all) {
  return oldest_revision(
      all, [&](const Revision& one) { return one.pod_label == workload.update_revision; });
}

std::optional<std::uint64_t> update_revision_label(const Evidence& evidence, const Revision*) {
  return evidence.workload->update_revision;
}

bool has_moved_to_update_revision(const Workload& workload) {
  // Under OnDelete, the controller never moves currentRevision on.
  return totals_are_right(workload) &&
         (workload.on_delete || (workload.current == workload.wanted &&
                                 workload.current_revision == workload.update_revision));
}

std::optional<bool> revisions_show_active(const Evidence& evidence, const Judgement& judgement) {
  const Workload& workload = *evidence.workload;
  if (workload.on_delete) return {};
  if (workload.current_revision != workload.update_revision) return true;
  // The two also match all through the first rollout, after a revert, and while the last Pod waits
  // out minReadySeconds. Only scaling shows that the first rollout is surely over.
  const bool newest = judgement.revision && judgement.revision->newest;
  const bool past_the_first =
      newest && (judgement.revision->number > 1 || (workload.generation > 1 && workload.ready > 0));
  if (past_the_first && workload.available >= workload.ready) return false;
  return {};
}

}  // namespace

const TrackedKind& stateful_set_kind() {
  static const TrackedKind kind{
      .kind = {"apps/v1", "StatefulSet"},
      .resource = "statefulsets",
      .project = project_stateful_set,
      .judge = judge_by_pods,
      .rules = RolloutRules{.revisions = &controller_revision_kind(),
                            .hard_timeout = &Limits::stateful_set_timeout,
                            .current_revision = update_revision,
                            .current_pod_label = update_revision_label,
                            .is_finished = has_moved_to_update_revision,
                            .status_shows_active = revisions_show_active,
                            .labels_pods_with_revision_name = true,
                            .pods_have_identity = true,
                            .has_ordinals = true,
                            .failed_creates_in_events = true},
  };
  return kind;
}

}  // namespace rootward::rollout::detail
