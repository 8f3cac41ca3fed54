// The clocks that can run out on a rollout, and what was then in its way.
#include <functional>

#include "causes/signs.hpp"
#include "judge/ruling.hpp"

namespace rootward::rollout::detail {
namespace {

// From a startup probe's success to the controller's word that the Pod is Ready.
constexpr Duration kTimeToBecomeReady = std::chrono::seconds(30);

bool has_own_hard_limit(const Workload& workload) {
  return workload.own_limits && workload.own_limits->hard;
}

class Timeouts {
 public:
  Timeouts(const Facts& facts, const Troubles& troubles, const AssessOptions& options,
           const Observed& observed, Clock& clock)
      : facts_(facts),
        workload_(facts.workload),
        troubles_(troubles),
        options_(options),
        observed_(observed),
        clock_(clock) {}

  std::optional<Ruling> find() {
    if (is_only_settling()) return {};
    const Duration deadline = std::chrono::seconds(workload_.progress_deadline_seconds);
    if (facts_.deadline_exceeded() && !is_excused(deadline)) {
      return timed_out(Reason::ProgressDeadlineExceeded, deadline);
    }
    if (const auto limit = stall_limit(deadline);
        limit && !is_excused(*limit) && clock_.elapsed(start_of_stall(), *limit)) {
      return timed_out(Reason::HardTimeout, *limit);
    }
    if (!options_.active) return {};
    const Duration health_limit = troubles_.limits.health_check_timeout;
    const auto checks_too_long = [&](const Trouble& one) {
      if (one.role != Holdup::Role::Current || one.pod->ready) return false;
      const Stamp running = one.pod->trouble->all_running_since;
      return running && clock_.elapsed(std::max(running, one.pod->ready_changed), health_limit);
    };
    if (health_limit > Duration() && troubles_.first(checks_too_long) != nullptr) {
      return timed_out(Reason::HealthCheckTimeout, health_limit);
    }
    const Duration whole = troubles_.limits.rollout_timeout;
    if (whole > Duration() && clock_.elapsed(options_.observed_start, whole)) {
      return timed_out(Reason::RolloutTimeout, whole);
    }
    return {};
  }

 private:
  // The Pods have done their part, and only our own wait is left.
  bool is_only_settling() const {
    return troubles_.settling && troubles_.pods.empty() && troubles_.rejections.pods.empty() &&
           (facts_.finished() || facts_.partition_reached());
  }

  // It has not stalled while it waits out a time that it was given.
  bool is_excused(Duration limit) {
    return troubles_.first([](const Trouble& one) { return one.excused; }) != nullptr ||
           clock_.within(observed_.starting, std::min(limit, kTimeToBecomeReady));
  }

  // Empty while a Deployment's controller can be left to time it.
  std::optional<Duration> stall_limit(Duration deadline) const {
    const Duration limit = hard_limit(facts_, options_.limits);
    const bool controller_is_timing =
        workload_.progressing == Progressing::Moving || workload_.progressing == Progressing::Other;
    if (!controller_is_timing || has_own_hard_limit(workload_)) return limit;
    // It takes each moment of Ready between two crashes for progress.
    const auto looping = [](const Trouble& one) { return one.doomed && is_crash(one.sign); };
    if (troubles_.first(looping) != nullptr) return std::max(limit, deadline);
    return {};
  }

  std::optional<Time> derived_start() const {
    if (!facts_.pods_known) return {};
    Stamp earliest = facts_.refusal ? facts_.refusal->since : Stamp();
    for (const Trouble& one : troubles_.pods) {
      if (one.since && (!earliest || one.since < earliest)) earliest = one.since;
    }
    const auto& revision = facts_.revision;
    if (!earliest && revision && revision->newest && !facts_.revision_has_pods) {
      earliest = revision->created;
    }
    return earliest.known();
  }

  // A stall is timed, not the whole rollout: each Pod that becomes available starts it again.
  std::optional<Time> start_of_stall() const {
    std::optional<Time> start = std::max(derived_start(), options_.observed_start);
    if (!start) return {};
    if (facts_.revision) start = std::max(start, facts_.revision->created.known());
    if (!facts_.pods_known) start = std::max(start, observed_.counters_rose);
    if (!troubles_.last_ready) return start;
    return std::max<std::optional<Time>>(
        start, troubles_.last_ready.time() + std::chrono::seconds(workload_.min_ready_seconds));
  }

  Ruling timed_out(Reason reason, Duration limit) const {
    Ruling found{reason, Cause::BlockedByOldPod, troubles_.all(std::mem_fn(&Trouble::blocks)),
                 limit};
    const bool blocked = !found.culprits.empty();
    for (const Trouble& one : troubles_.pods) {
      if (!one.blocks) found.culprits.push_back(&one);
    }
    if (facts_.refusal) {
      found.cause = facts_.refusal->over_quota ? Cause::QuotaExceeded : Cause::CreateRefused;
    } else if (!blocked) {
      found.cause = obstacle();
    }
    return found;
  }

  Cause obstacle() const {
    const Sign gravest = troubles_.pods.empty() ? Sign::None : troubles_.pods.front().sign;
    if (!troubles_.rejections.pods.empty() && gravest > Sign::Rejected) return Cause::PodsRejected;
    if (gravest != Sign::None) return meaning_of(gravest).cause;

    const int current = facts_.pods_known ? facts_.live_current : workload_.updated;
    const int all = facts_.pods_known ? facts_.live : workload_.replicas;
    const bool lacking = all < workload_.wanted || (current == 0 && workload_.wanted > 0);
    return lacking ? Cause::NoPodsCreated : Cause::Unknown;
  }

  const Facts& facts_;
  const Workload& workload_;
  const Troubles& troubles_;
  const AssessOptions& options_;
  const Observed& observed_;
  Clock& clock_;
};

}  // namespace

Duration hard_limit(const Facts& facts, const Limits& limits) {
  const auto own = facts.workload.own_limits ? facts.workload.own_limits->hard : std::nullopt;
  return own.value_or(limits.*facts.traits.hard_timeout);
}

std::optional<Ruling> find_timeout(const Facts& facts, const Troubles& troubles,
                                   const AssessOptions& options, const Observed& observed,
                                   Clock& clock) {
  return Timeouts(facts, troubles, options, observed, clock).find();
}

}  // namespace rootward::rollout::detail
