// The clocks that can run out on a rollout, and what was then in its way.
#include <functional>

#include "causes/symptom_table.hpp"
#include "judge/rules.hpp"

namespace rootward::rollout::detail {
namespace {

// From a startup probe's success to the controller's word that the Pod is Ready.
constexpr Duration kTimeToBecomeReady = std::chrono::seconds(30);

bool has_annotated_hard_limit(const Workload& workload) {
  return workload.annotated_limits && workload.annotated_limits->hard;
}

class Timeouts : RuleInput {
 public:
  explicit Timeouts(const RuleInput& input) : RuleInput(input) {}

  std::optional<Ruling> find() {
    if (!workload_.runs_once() && is_only_settling()) return {};
    const Duration deadline = std::chrono::seconds(workload_.progress_deadline_seconds);
    if (facts.deadline_exceeded() && !is_within_grace(deadline)) {
      return timed_out(Reason::ProgressDeadlineExceeded, deadline);
    }
    if (const auto limit = stall_limit(deadline);
        limit && !is_within_grace(*limit) && clock.elapsed(start_of_stall(), *limit)) {
      return timed_out(Reason::HardTimeout, *limit);
    }
    if (!options.active) return {};
    const Duration health_limit = blockers.limits.health_check_timeout;
    const auto checks_too_long = [&](const Blocker& one) {
      if (one.role != AwaitedPod::Role::Current || one.pod->ready) return false;
      const Stamp running = one.pod->trouble->all_running_since;
      return running && clock.elapsed(std::max(running, one.pod->ready_changed), health_limit);
    };
    if (health_limit > Duration() && blockers.first(checks_too_long) != nullptr) {
      return timed_out(Reason::HealthCheckTimeout, health_limit);
    }
    const Duration whole = blockers.limits.rollout_timeout;
    if (whole > Duration() && clock.elapsed(options.observed_start, whole)) {
      return timed_out(Reason::RolloutTimeout, whole);
    }
    return {};
  }

 private:
  // The Pods have done their part, and only our own wait is left.
  bool is_only_settling() const {
    return blockers.settling && blockers.pods.empty() && blockers.rejections.pods.empty() &&
           (facts.finished() || facts.partition_reached());
  }

  // It has not stalled while it waits out a time that it was given.
  bool is_within_grace(Duration limit) {
    return blockers.first([](const Blocker& one) { return one.within_grace; }) != nullptr ||
           clock.within(observed.starting, std::min(limit, kTimeToBecomeReady));
  }

  bool is_unable_to_start() const {
    return (facts.failed_create || !blockers.pods.empty()) &&
           facts.live_current == std::ssize(blockers.pods);
  }

  // Empty while a Deployment's controller can be left to time it, or a Job runs.
  std::optional<Duration> stall_limit(Duration deadline) const {
    const Duration limit = hard_limit(facts, options.limits);
    if (workload_.runs_once() && !is_unable_to_start()) return {};
    const bool controller_is_timing =
        workload_.progressing == Progressing::Moving || workload_.progressing == Progressing::Other;
    if (!controller_is_timing || has_annotated_hard_limit(workload_)) return limit;
    // It takes each moment of Ready between two crashes for progress.
    const auto looping = [](const Blocker& one) { return one.failed && is_crash(one.symptom); };
    if (blockers.first(looping) != nullptr) return std::max(limit, deadline);
    return {};
  }

  std::optional<Time> derived_start() const {
    if (!facts.pods_known) return {};
    Stamp earliest = facts.failed_create ? facts.failed_create->since : Stamp();
    for (const Blocker& one : blockers.pods) {
      if (one.since && (!earliest || one.since < earliest)) earliest = one.since;
    }
    const auto& revision = facts.revision;
    if (!earliest && revision && revision->newest && !facts.revision_has_pods) {
      earliest = revision->created;
    }
    return earliest.known();
  }

  // A stall is timed, not the whole rollout: each Pod that becomes available starts it again.
  std::optional<Time> start_of_stall() const {
    std::optional<Time> start = std::max(derived_start(), options.observed_start);
    if (!start) return {};
    if (facts.revision) start = std::max(start, facts.revision->created.known());
    if (!facts.pods_known) start = std::max(start, observed.counters_rose);
    if (!blockers.last_ready) return start;
    return std::max<std::optional<Time>>(
        start, blockers.last_ready.time() + std::chrono::seconds(workload_.min_ready_seconds));
  }

  Ruling timed_out(Reason reason, Duration limit) const {
    Ruling found{reason, Cause::BlockedByOldPod, blockers.all(std::mem_fn(&Blocker::blocks)),
                 limit};
    const bool blocked = !found.culprits.empty();
    for (const Blocker& one : blockers.pods) {
      if (!one.blocks) found.culprits.push_back(&one);
    }
    if (facts.failed_create) {
      found.cause = row_of(symptom_of(*facts.failed_create)).cause;
    } else if (!blocked) {
      found.cause = obstacle();
    }
    return found;
  }

  Cause obstacle() const {
    const Symptom gravest = blockers.pods.empty() ? Symptom::None : blockers.pods.front().symptom;
    if (!blockers.rejections.pods.empty() && gravest > Symptom::Rejected)
      return Cause::PodsRejected;
    if (gravest != Symptom::None) return row_of(gravest).cause;

    const int current = facts.pods_known ? facts.live_current : workload_.updated;
    const int all = facts.pods_known ? facts.live : workload_.replicas;
    const bool lacking = all < workload_.wanted || (current == 0 && workload_.wanted > 0);
    return lacking ? Cause::NoPodsCreated : Cause::Unknown;
  }

  const Workload& workload_ = facts.workload;
};

}  // namespace

Duration hard_limit(const Facts& facts, const Limits& limits) {
  const auto own =
      facts.workload.annotated_limits ? facts.workload.annotated_limits->hard : std::nullopt;
  return own.value_or(limits.*facts.rules.hard_timeout);
}

std::optional<Ruling> find_timeout(const RuleInput& input) {
  return Timeouts(input).find();
}

}  // namespace rootward::rollout::detail
