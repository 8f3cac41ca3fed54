// The ordered rules of docs/reference/verdicts.md.
#include <functional>

#include "causes/reason_table.hpp"
#include "causes/symptom_table.hpp"
#include "judge/rules.hpp"

namespace rootward::rollout::detail {
namespace {

std::optional<Ruling> failure_of_pods(const Facts& facts, const Blockers& blockers) {
  std::vector<const Blocker*> pods = blockers.all(
      [](const Blocker& one) { return one.failed && one.role == AwaitedPod::Role::Current; });
  if (!pods.empty() && (std::ssize(pods) == facts.live_current || facts.rules.pods_have_identity)) {
    const Reason reason = failure_for(row_of(pods.front()->symptom).cause);
    return Ruling{.reason = reason, .culprits = std::move(pods)};
  }
  if (blockers.rejections.failed) return Ruling{Reason::PodsRejected};
  return {};
}

bool cannot_create_for_good(const Facts& facts, const AssessOptions& options, Clock& clock) {
  if (!facts.failed_create || !facts.failed_create->lasting) return false;
  std::optional<Time> since = facts.failed_create->since.known();
  // An Event may be about the revision that a rollback has just left.
  if (facts.failed_create_from_events) since = std::max(since, options.observed_start);
  return clock.elapsed(since, options.limits.refusal_grace);
}

Ruling finish(const Facts& facts, const Limits& limits, Clock& clock) {
  if (facts.rules.waits_for_drain && facts.terminating_old > 0 &&
      !clock.elapsed(facts.last_old_deletion.time(), limits.overdue_pod_grace)) {
    return {Reason::OldPodsTerminating};
  }
  return {facts.workload.wanted == 0 ? Reason::NoPodsWanted : Reason::RolledOut};
}

// Someone has deleted a Pod, and its successor has yet to prove itself.
bool is_replacing_pods(const Facts& facts, const Blockers& blockers) {
  const auto is_old = [](const Blocker& one) { return one.role == AwaitedPod::Role::Old; };
  const bool lacks_pods = facts.pods_known && facts.live < facts.workload.wanted;
  return blockers.in_doubt || blockers.first(std::not_fn(is_old)) != nullptr ||
         (lacks_pods && blockers.pods.empty());
}

Ruling progress(const Facts& facts, const Blockers& blockers) {
  if (facts.failed_create) return {Reason::CreateBlocked};
  if (auto old = blockers.all(std::mem_fn(&Blocker::blocks)); !old.empty()) {
    return {.reason = Reason::BlockedByOldPod, .culprits = std::move(old)};
  }
  if (facts.has_live_old()) return {Reason::Updating};
  if (facts.terminating_old > 0) return {Reason::OldPodsTerminating};
  return {facts.workload.replicas != facts.workload.wanted ? Reason::Scaling
                                                           : Reason::PodsNotReady};
}

// For a Job, or a Pod that is to end.
Ruling rule_for_run(const RuleInput& input) {
  const auto& [facts, blockers, options, observed, clock] = input;
  const Reason reported = facts.workload.reading->reason;
  if (phase_of(reported) == Phase::Failed) {
    return {.reason = reported, .culprits = blockers.all([](const Blocker&) { return true; })};
  }
  if (reported == Reason::Succeeded) return {reported};
  if (facts.workload.deleting) return {Reason::Deleting};
  if (reported != Reason::Running) return {reported};
  if (auto failure = failure_of_pods(facts, blockers)) return std::move(*failure);
  if (cannot_create_for_good(facts, options, clock)) return {Reason::CreateRejected};
  if (auto timeout = find_timeout(input)) return std::move(*timeout);
  return {facts.failed_create ? Reason::CreateBlocked : Reason::Running};
}

}  // namespace

Ruling rule_for_unobserved(Reason reason, Duration limit, const AssessOptions& options,
                           Clock& clock) {
  if (!clock.elapsed(options.observed_start, limit)) return {reason};
  return {.reason = Reason::HardTimeout, .cause = Cause::Unknown, .limit = limit};
}

Ruling apply_rules(const RuleInput& input) {
  const auto& [facts, blockers, options, observed, clock] = input;
  const Workload& workload = facts.workload;
  if (workload.runs_once() && workload.applied) return rule_for_run(input);
  if (workload.deleting) return {Reason::Deleting};
  // A Deployment's controller records no generation until it has made the ReplicaSet.
  if (!workload.observed && !facts.replica_set_not_created) {
    return rule_for_unobserved(Reason::NotObserved, hard_limit(facts, options.limits), options,
                               clock);
  }
  const bool finished = facts.finished();
  if (finished && !blockers.in_doubt) return finish(facts, options.limits, clock);
  if (auto failure = failure_of_pods(facts, blockers)) return std::move(*failure);

  const bool at_its_goal = finished || facts.partition_reached();
  if (!finished) {
    if (cannot_create_for_good(facts, options, clock)) return {Reason::CreateRejected};
    if (workload.paused) return {Reason::DeploymentPaused};
    if (at_its_goal && !blockers.in_doubt) return {Reason::PartitionReached};
    if (workload.on_delete && facts.has_live_old() && !is_replacing_pods(facts, blockers)) {
      return {Reason::OnDelete};
    }
  }
  if (auto timeout = find_timeout(input)) return std::move(*timeout);
  return at_its_goal ? Ruling{Reason::Stabilizing} : progress(facts, blockers);
}

}  // namespace rootward::rollout::detail
