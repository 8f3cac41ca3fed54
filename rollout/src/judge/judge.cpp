// The ordered rules of docs/verdicts.md.
#include "rootward/rollout/detail/judge.hpp"

#include <algorithm>

#include "judge/custom_workload.hpp"
#include "judge/facts.hpp"
#include "judge/findings.hpp"
#include "judge/messages.hpp"

namespace rootward::rollout::detail {
namespace {

// The only way for a rule to read the time. It notes the first instant at which it would have
// answered differently, so a verdict cannot change by itself before that.
class Clock {
 public:
  explicit Clock(Time now) : now_(now) {}

  bool elapsed(std::optional<Time> since, Duration length) {
    if (!since || length >= kForever) return false;
    const Time end = *since + length;
    if (now_ >= end) return true;
    next_ = std::min(next_.value_or(end), end);
    return false;
  }

  std::optional<Time> next() const { return next_; }

 private:
  static constexpr Duration kForever = std::chrono::years(50);  // a longer one could overflow

  Time now_;
  std::optional<Time> next_;
};

Ruling progressing(Reason reason) {
  return {.reason = reason};
}

// Nothing about the Pods can be trusted yet, so only a watcher's clock can run out.
Ruling unheard(Reason reason, Duration limit, const AssessOptions& options, Clock& clock) {
  if (!clock.elapsed(options.observed_start, limit)) return progressing(reason);
  return {Phase::TimedOut, Reason::HardTimeout, Cause::Unknown, {}, nullptr, nullptr, limit};
}

class Rules {
 public:
  Rules(const Facts& facts, const AssessOptions& options, std::optional<Time> counters_rose,
        Clock& clock)
      : facts_(facts),
        workload_(facts.workload),
        options_(options),
        limits_(options.limits),
        counters_rose_(counters_rose),
        clock_(clock) {}

  Ruling apply() {
    if (workload_.deleting) return {Phase::Terminating, Reason::Deleting};
    // A Deployment's controller records no generation until it has made the ReplicaSet.
    if (!workload_.observed && !facts_.replica_set_refused) {
      return unheard(Reason::NotObserved, hard_limit(), options_, clock_);
    }
    if (facts_.finished()) return finish();
    if (auto found = failure()) return *found;

    if (workload_.paused) return {Phase::Paused, Reason::DeploymentPaused};
    if (facts_.partition_reached()) return {Phase::Paused, Reason::PartitionReached};
    if (workload_.on_delete && facts_.has_live_old()) {
      return {Phase::Manual, Reason::OnDelete, Cause::None, facts_.live_old};
    }
    if (auto found = timeout()) return *found;

    if (facts_.refusal != nullptr) return progressing(Reason::CreateBlocked);
    if (const Ruling old = blocking_old_pods(); old.pod != nullptr) {
      return {Phase::Progressing, Reason::BlockedByOldPod, Cause::None, old.culprits, old.pod,
              old.container};
    }
    if (facts_.has_live_old()) return progressing(Reason::Updating);
    if (facts_.terminating_old > 0) return progressing(Reason::OldPodsTerminating);
    if (workload_.replicas != workload_.wanted) return progressing(Reason::Scaling);
    return progressing(Reason::PodsNotReady);
  }

 private:
  // Where Pods are doomed for several reasons, the one first in the enum is reported.
  using Doom = std::pair<Reason, Cause>;

  Ruling finish() {
    if (facts_.traits.waits_for_drain && facts_.terminating_old > 0 &&
        !clock_.elapsed(facts_.last_old_deletion.time(), limits_.overdue_pod_grace)) {
      return progressing(Reason::OldPodsTerminating);
    }
    return {Phase::Complete, workload_.wanted == 0 ? Reason::NoPodsWanted : Reason::RolledOut};
  }

  bool crash_looping(const ContainerTrouble& container) {
    return container.ended_runs >= limits_.crash_loop_runs &&
           container.last_run < limits_.short_run &&
           !clock_.elapsed(container.running_since.known(), limits_.steady_run);
  }

  std::optional<Doom> doom_of(const ContainerTrouble& container, const PodTrouble& pod) {
    constexpr Doom kPull{Reason::ImagePullFailed, Cause::ImagePullFailed};
    constexpr Doom kConfig{Reason::BadContainerConfig, Cause::BadContainerConfig};
    const auto after = [&](Duration grace, const Doom& doom) {
      return clock_.elapsed(pod.last_transition.known(), grace) ? std::optional(doom)
                                                                : std::nullopt;
    };
    switch (container.fault) {
      case Fault::InvalidImage:
        return Doom{Reason::InvalidImage, Cause::InvalidImage};
      case Fault::MissingImage:
        return after(limits_.missing_image_grace, kPull);
      case Fault::Pull:
        return after(limits_.image_pull_grace, kPull);
      case Fault::Config:
        return after(limits_.container_config_grace, kConfig);
      case Fault::Create:
        return after(limits_.container_create_grace, kConfig);
      case Fault::None:
        break;
    }
    if (crash_looping(container)) return Doom{Reason::CrashLooping, Cause::CrashLooping};
    return {};
  }

  // A failure whose culprits are the doomed ones of `pods`, if any.
  Ruling doomed(const Pods& pods) {
    Ruling found{.phase = Phase::Failed};
    for (const Pod* pod : pods) {
      if (!pod->trouble) continue;
      for (const ContainerTrouble& container : pod->trouble->containers) {
        const std::optional<Doom> doom = doom_of(container, *pod->trouble);
        if (!doom) continue;
        if (found.culprits.empty() || found.culprits.back() != pod) found.culprits.push_back(pod);
        if (found.pod == nullptr || std::pair(doom->first, pod->name.view()) <
                                        std::pair(found.reason, found.pod->name.view())) {
          std::tie(found.reason, found.cause) = *doom;
          found.pod = pod;
          found.container = &container;
        }
      }
    }
    return found;
  }

  std::optional<Ruling> failure() {
    Ruling pods = doomed(facts_.unready_current);
    const bool all = static_cast<int>(pods.culprits.size()) == facts_.live_current;
    if (pods.pod != nullptr && (all || facts_.traits.pods_have_identity)) return pods;

    const Refusal* refusal = facts_.refusal;
    if (refusal != nullptr && refusal->lasting &&
        clock_.elapsed(refusal->since.known(), limits_.refusal_grace)) {
      return Ruling{Phase::Failed, Reason::CreateRejected, Cause::CreateRejected};
    }
    return {};
  }

  // An ordered controller waits for a broken Pod to be Ready before it will replace it.
  Ruling blocking_old_pods() {
    return facts_.traits.has_ordinals && !workload_.parallel ? doomed(facts_.live_old) : Ruling();
  }

  std::optional<Duration> annotated(std::optional<Duration> OwnLimits::* limit) const {
    return workload_.own_limits ? (*workload_.own_limits).*limit : std::nullopt;
  }

  Duration hard_limit() const {
    return annotated(&OwnLimits::hard).value_or(limits_.*facts_.traits.hard_timeout);
  }

  // It times a stall, not the whole rollout: each Pod that becomes available starts it again.
  bool hard_timeout_expired() {
    const bool controller_is_timing =
        workload_.progressing == Progressing::Moving || workload_.progressing == Progressing::Other;
    if (controller_is_timing && !annotated(&OwnLimits::hard)) return false;

    std::optional<Time> start = std::max(facts_.derived_start(), options_.observed_start);
    if (!start) return false;
    if (facts_.revision) start = std::max(start, facts_.revision->created.known());
    if (!facts_.pods_known) start = std::max(start, counters_rose_);
    if (facts_.last_ready) {
      start = std::max(
          *start, facts_.last_ready.time() + std::chrono::seconds(workload_.min_ready_seconds));
    }
    return clock_.elapsed(start, hard_limit());
  }

  bool health_check_expired(const Pod& pod, Duration health_limit) {
    const Stamp running = pod.trouble->all_running_since;
    return running && clock_.elapsed(std::max(running, pod.ready_changed).time(), health_limit);
  }

  std::optional<Ruling> timeout() {
    if (facts_.deadline_exceeded()) {
      return timed_out(Reason::ProgressDeadlineExceeded,
                       std::chrono::seconds(workload_.progress_deadline_seconds));
    }
    if (hard_timeout_expired()) return timed_out(Reason::HardTimeout, hard_limit());
    if (!options_.active) return {};
    const Duration health_limit =
        annotated(&OwnLimits::health_check).value_or(limits_.health_check_timeout);
    const Duration rollout_limit = annotated(&OwnLimits::rollout).value_or(limits_.rollout_timeout);
    if (health_limit > Duration() && first_of(facts_.unready_current, [&](const Pod& pod) {
          return health_check_expired(pod, health_limit);
        })) {
      return timed_out(Reason::HealthCheckTimeout, health_limit);
    }
    if (rollout_limit > Duration() && clock_.elapsed(options_.observed_start, rollout_limit)) {
      return timed_out(Reason::RolloutTimeout, rollout_limit);
    }
    return {};
  }

  Ruling timed_out(Reason reason, Duration limit) {
    const Ruling old = blocking_old_pods();
    Ruling found{Phase::TimedOut, reason, Cause::BlockedByOldPod, facts_.holdups, old.pod,
                 old.container,   limit};
    if (facts_.refusal != nullptr) {
      found.cause = facts_.refusal->over_quota ? Cause::QuotaExceeded : Cause::CreateRefused;
    } else if (old.pod == nullptr) {
      std::tie(found.cause, found.pod) = obstacle();
    }
    return found;
  }

  std::pair<Cause, const Pod*> obstacle() const {
    const auto waits = [](const ContainerTrouble& container) {
      return container.state == ContainerState::Waiting;
    };
    const auto unschedulable = [](const Pod& pod) {
      return pod.trouble && pod.trouble->unschedulable;
    };
    const auto not_started = [&](const Pod& pod) {
      return std::any_of(pod.trouble->containers.begin(), pod.trouble->containers.end(), waits);
    };
    const Pods& holdups = facts_.holdups;
    if (const Pod* pod = first_of(holdups, unschedulable)) return {Cause::Unschedulable, pod};
    if (const Pod* pod = first_of(holdups, [](const Pod& one) { return one.terminating; })) {
      return {Cause::StuckTerminating, pod};
    }
    if (const Pod* pod = first_of(holdups, not_started)) return {Cause::NotStarted, pod};
    if (const Pod* pod = first_of(holdups)) return {Cause::NotReady, pod};

    const int current = facts_.pods_known ? facts_.live_current : workload_.updated;
    const int all = facts_.pods_known ? facts_.live : workload_.replicas;
    const bool lacking = all < workload_.wanted || (current == 0 && workload_.wanted > 0);
    return {lacking ? Cause::NoPodsCreated : Cause::Unknown, nullptr};
  }

  const Facts& facts_;
  const Workload& workload_;
  const AssessOptions& options_;
  const Limits& limits_;
  const std::optional<Time> counters_rose_;
  Clock& clock_;
};

Judgement conclude(const Ruling& ruling, std::string message, const Clock& clock) {
  Judgement judgement{.phase = ruling.phase,
                      .reason = ruling.reason,
                      .cause = ruling.cause,
                      .message = std::move(message),
                      .valid_until = clock.next()};
  for (const Pod* pod : ruling.culprits) judgement.culprits.emplace_back(pod->name.view());
  std::sort(judgement.culprits.begin(), judgement.culprits.end());
  return judgement;
}

}  // namespace

Progress progress_from(const Replicas& replicas) {
  // Old Pods are the likelier to be ready.
  return {.created = replicas.updated,
          .ready = std::clamp(replicas.ready - replicas.old, 0, std::max(replicas.updated, 0)),
          .old_running = replicas.old};
}

Judgement judge(const Evidence& evidence, Time now, const AssessOptions& options,
                std::optional<Time> counters_rose) {
  Clock clock(now);
  if (evidence.workload == nullptr) {
    const Duration limit = options.limits.*traits_of(evidence.source).hard_timeout;
    const Ruling ruling = unheard(Reason::NotFound, limit, options, clock);
    return conclude(ruling, explain_absence(ruling, evidence.source), clock);
  }

  if (evidence.workload->custom) return judge_custom(*evidence.workload);

  const Facts facts(evidence);
  const Workload& workload = facts.workload;
  const Ruling ruling = Rules(facts, options, counters_rose, clock).apply();
  Judgement judgement = conclude(ruling, explain(ruling, facts), clock);
  judgement.replicas = {workload.wanted, workload.updated, workload.ready, workload.available,
                        facts.old_count()};
  judgement.progress = facts.pods_known ? facts.progress() : progress_from(judgement.replicas);
  judgement.findings = find_causes(ruling, facts);
  judgement.ignores_annotation = workload.own_limits && !workload.own_limits->complaints.empty();
  judgement.revision = facts.revision;
  judgement.old_pods = facts.has_live_old() || facts.terminating_old > 0 || facts.held > 0;
  judgement.pod_fault = first_of(facts.unready_current, [](const Pod& pod) {
    if (!pod.trouble) return false;
    const ContainerTrouble* worst = most_telling(*pod.trouble);
    return pod.trouble->unschedulable ||
           (worst != nullptr && (worst->fault != Fault::None || worst->exit_code));
  });
  judgement.last_progress = facts.last_progress();
  return judgement;
}

}  // namespace rootward::rollout::detail
