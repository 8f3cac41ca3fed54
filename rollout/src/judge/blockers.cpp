#include "judge/blockers.hpp"

#include "causes/reason_table.hpp"
#include "causes/symptom_table.hpp"

namespace rootward::rollout::detail {
namespace {

// With no probe, a container is Ready from its first instant, whatever follows.
constexpr Duration kStableForWithoutProbe = std::chrono::seconds(10);

constexpr Duration kPatienceWithAbandonedPod = std::chrono::minutes(1);

// An ordered StatefulSet replaces no Pod until all are Ready, even one from a revision that was
// given up because it never worked.
bool blocks(const PodHealth& old, const Facts& facts, Clock& clock) {
  if (facts.workload.parallel) return false;
  const bool abandoned = old.pod->revision != facts.workload.current_revision;
  return old.failed || (abandoned && !old.within_grace && !facts.workload.on_delete &&
                        clock.elapsed(old.since, kPatienceWithAbandonedPod));
}

Limits with_annotations(Limits limits, const Workload& workload) {
  if (!workload.annotated_limits) return limits;
  const AnnotatedLimits& own = *workload.annotated_limits;
  limits.health_check_timeout = own.health_check.value_or(limits.health_check_timeout);
  limits.rollout_timeout = own.rollout.value_or(limits.rollout_timeout);
  if (own.stable_for) limits.stable_for = own.stable_for;
  if (own.crash_loop_grace) limits.crash_loop_grace = own.crash_loop_grace;
  return limits;
}

}  // namespace

Blockers::Blockers(const Facts& facts, const AssessOptions& options, const Observed& observed,
                   Clock& clock)
    : limits(with_annotations(options.limits, facts.workload)),
      rejections(find_rejections(facts, options.observed_start, clock)),
      last_ready(facts.last_ready) {
  pods.reserve(facts.awaited.size());
  for (const auto& [pod, role] : facts.awaited) {
    const Stamp fault_began = role == AwaitedPod::Role::Current ? observed.fault_began : Stamp();
    const PodHealth health =
        check_pod(*pod, facts.events_about(pod->uid), limits, fault_began, clock);
    if (health.symptom == Symptom::None) {
      last_ready = std::max(last_ready, pod->ready_changed);
    } else {
      pods.push_back({health, role, role == AwaitedPod::Role::Old && blocks(health, facts, clock)});
    }
  }
  if (facts.workload.runs_once()) {
    // Until it has failed for good, its own policy says how many crashes are too many.
    const bool failed = phase_of(facts.workload.reading->reason) == Phase::Failed;
    std::erase_if(pods, [failed](const Blocker& one) {
      const bool unstarted = !one.pod->ended && prevents_start(one.symptom);
      return !unstarted && !(failed && is_crash(one.symptom));
    });
  }
  std::sort(pods.begin(), pods.end(),
            [](const Blocker& a, const Blocker& b) { return a.comes_before(b); });

  if (const Pod* pod = facts.least_steady) {
    const bool checked = pod->probed || facts.workload.min_ready_seconds > 0;
    stable_for = limits.stable_for.value_or(checked ? Duration() : kStableForWithoutProbe);
    settling = stable_for > Duration() && clock.within(pod->steady_since, stable_for);
  } else if (!facts.pods_known && facts.workload.wanted > 0 && limits.stable_for) {
    stable_for = *limits.stable_for;
    settling =
        stable_for > Duration() &&
        clock.within(std::max(facts.workload.progressing_updated, observed.unfinished), stable_for);
  }

  // The counters can be a step ahead of a Pod that comes and goes, or behind it.
  const bool overcounted = facts.ready_current < facts.workload.available;
  const auto may_not_last = [&](const Blocker& one) {
    return one.role == AwaitedPod::Role::Current &&
           (one.pod->ready || (overcounted && (!one.pod->probed || is_crash(one.symptom))));
  };
  const bool all_ended = overcounted && facts.revision_has_pods && facts.live == 0;
  in_doubt = settling || all_ended || !rejections.pods.empty() || first(may_not_last) != nullptr;
}

}  // namespace rootward::rollout::detail
