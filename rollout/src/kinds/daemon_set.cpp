// A DaemonSet owns one Pod on each node that it fits. Its status names no revision: the
// ControllerRevision with the highest number is the current one.
#include <map>

#include "judge/judge.hpp"
#include "kinds/decode/workload_record.hpp"
#include "kinds/registry.hpp"

namespace rootward::rollout::detail {
namespace {

constexpr std::array kDaemonSetSpec{
    template_digest<&Spec::digest>("template", 2),
    group("updateStrategy", 3, kStrategy),
    integer<&Spec::min_ready_seconds>("minReadySeconds", 4),
};
constexpr std::array kDaemonSetStatus{
    integer<&Status::replicas>("currentNumberScheduled", 1),
    integer<&Status::desired>("desiredNumberScheduled", 3),
    integer<&Status::ready>("numberReady", 4),
    integer<&Status::observed_generation>("observedGeneration", 5),
    integer<&Status::updated>("updatedNumberScheduled", 6),
    integer<&Status::available>("numberAvailable", 7),
};
constexpr auto kDaemonSet = workload_fields(kDaemonSetSpec, kDaemonSetStatus);

Projection project_daemon_set(const TrackedKind& type, const Item& item,
                              const ReadOptions& options) {
  const Record record = read_record(item, kDaemonSet, options.keeps_labels);
  Workload workload = workload_from(type, record);
  workload.wanted = record.status ? counter(record.status->desired) : 0;
  return projection_of(std::move(workload));
}

const Revision* highest_revision(const Workload&, std::span<const Revision> all) {
  if (all.empty()) return nullptr;
  const std::int64_t highest = std::ranges::max_element(all, {}, &Revision::number)->number;
  return oldest_revision(all, [&](const Revision& one) { return one.number == highest; });
}

// `kubectl get all` saves a DaemonSet's Pods without its ControllerRevisions. A Pod made from this
// very template then shows the current label. After a rollback there may be none, but the updated
// count still shows which Pods were kept.
std::optional<std::uint64_t> highest_revision_label(const Evidence& evidence,
                                                    const Revision* current) {
  if (current != nullptr) return current->pod_label;
  struct Cohort {
    int live = 0;
    int generation = 0;
  };
  std::map<std::uint64_t, Cohort> cohorts;
  for (const PodGroup& group : evidence.pods) {
    for (const Pod& pod : group.pods) {
      Cohort& cohort = cohorts[pod.revision];
      cohort.live += pod.ended || pod.terminating ? 0 : 1;
      cohort.generation = std::max(cohort.generation, pod.template_generation);
    }
  }
  const Workload& workload = *evidence.workload;
  for (const auto& [label, cohort] : cohorts) {
    if (cohort.generation != 0 && cohort.generation == workload.template_generation) return label;
  }
  if (workload.updated == 0 || cohorts.empty()) return {};
  const auto distance = [&](const Cohort& cohort) {
    return std::pair(std::abs(cohort.live - workload.updated), cohort.generation);
  };
  return std::min_element(
             cohorts.begin(), cohorts.end(),
             [&](const auto& a, const auto& b) { return distance(a.second) < distance(b.second); })
      ->first;
}

}  // namespace

const TrackedKind& daemon_set_kind() {
  static const TrackedKind kind{
      .kind = {"apps/v1", "DaemonSet"},
      .resource = "daemonsets",
      .project = project_daemon_set,
      .judge = judge_by_pods,
      .rules = RolloutRules{.revisions = &controller_revision_kind(),
                            .hard_timeout = &Limits::daemon_set_timeout,
                            .current_revision = highest_revision,
                            .current_pod_label = highest_revision_label,
                            .pods_have_identity = true,
                            .failed_creates_in_events = true,
                            .scalable = false,
                            .no_pods_wanted = "it fits no node, so no Pods are wanted"},
  };
  return kind;
}

}  // namespace rootward::rollout::detail
