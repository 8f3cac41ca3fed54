// From evidence to a judgement: the facts, then the blockers, then a ruling and its message.
#include "judge/judge.hpp"

#include <algorithm>

#include "causes/classify_event.hpp"
#include "causes/reason_table.hpp"
#include "causes/symptom_table.hpp"
#include "judge/causes_and_advice.hpp"
#include "judge/messages.hpp"

namespace rootward::rollout::detail {
namespace {

Judgement conclude(const Ruling& ruling, const Clock& clock) {
  const Phase phase = phase_of(ruling.reason);
  return {.phase = phase,
          .reason = ruling.reason,
          .cause = phase == Phase::TimedOut ? ruling.cause : cause_of(ruling.reason),
          .valid_until = clock.next()};
}

void add_culprits(const Ruling& ruling, const Facts& facts, const Blockers& blockers,
                  Judgement& judgement) {
  std::vector<std::string>& names = judgement.culprits;
  if (judgement.cause == Cause::PodsRejected) names = names_of(blockers.rejections);
  for (const Blocker* one : ruling.culprits) names.emplace_back(one->pod->name.view());
  if (ruling.reason == Reason::OnDelete) {
    for (const Pod* pod : facts.live_old) names.emplace_back(pod->name.view());
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

// What Kubernetes last tried, and said.
void add_last_try(const Ruling& ruling, const Facts& facts, const Blockers& blockers,
                  Judgement& judgement) {
  const Cause cause = judgement.cause;
  const Blocker* shown =
      ruling.culprits.empty() ? blocker_to_show(blockers) : ruling.culprits.front();
  if (shown != nullptr && shown->event != nullptr) judgement.event = shown->event->text();

  // A limit that someone set on the whole rollout stays passed.
  if (ruling.reason == Reason::RolloutTimeout || ruling.reason == Reason::HealthCheckTimeout)
    return;
  if (cause == Cause::CreateRejected || cause == Cause::CreateRefused ||
      cause == Cause::QuotaExceeded) {
    const CachedEvent* cached = find_event(facts.creators_events(), Topic::CreateRefused);
    judgement.retried = true;
    judgement.last_failed_try = cached != nullptr ? cached->last : Stamp();
  } else if (cause == Cause::PodsRejected) {
    judgement.retried = true;
    judgement.last_failed_try = blockers.rejections.pods.back().ended;
  } else if (cause != Cause::None && cause != Cause::BlockedByOldPod && !ruling.culprits.empty()) {
    judgement.retried = row_of(ruling.culprits.front()->symptom).retried;
    judgement.next_try = ruling.culprits.front()->next_try;
    for (const Blocker* one : ruling.culprits) {
      judgement.next_try = std::min(judgement.next_try, one->next_try);  // unknown comes first
      judgement.last_failed_try = std::max(judgement.last_failed_try, one->last_failed_try);
    }
  }
}

void add_what_a_tracker_needs(const Facts& facts, const Blockers& blockers, Judgement& judgement) {
  const Workload& workload = facts.workload;
  const auto some_current = [&](const auto& test) {
    return blockers.first([&](const Blocker& one) {
      return one.role == AwaitedPod::Role::Current && test(one);
    }) != nullptr;
  };
  const bool rejected = !blockers.rejections.pods.empty();
  judgement.ignores_annotation =
      workload.annotated_limits && !workload.annotated_limits->warnings.empty();
  judgement.revision = facts.revision;
  judgement.old_pods = facts.has_live_old() || facts.terminating_old > 0 || facts.held > 0;
  judgement.pod_fault =
      rejected || some_current([](const Blocker& one) { return is_fault(one.symptom); });
  judgement.crashing =
      rejected || some_current([](const Blocker& one) { return is_crash(one.symptom); });
  judgement.starting =
      some_current([](const Blocker& one) { return one.within_grace && !is_crash(one.symptom); });

  const bool reported =
      workload.progressing == Progressing::Moving || workload.progressing == Progressing::Available;
  judgement.last_progress =
      std::max({facts.newest != nullptr ? facts.newest->created : Stamp(), blockers.last_ready,
                facts.revision ? facts.revision->created : Stamp(),
                reported ? workload.progressing_updated : Stamp()})
          .known();
}

// Its counters are about Pods that have succeeded, and not about Ready ones.
void add_how_it_ran(const Reading& reading, Judgement& judgement) {
  judgement.replicas = reading.replicas;
  judgement.progress = progress_from(reading.replicas);
  judgement.ended = reading.ended;
  if (!reading.ended) return;
  judgement.retried = false;
  judgement.last_progress = reading.ended.known();
}

}  // namespace

Progress progress_from(const Replicas& replicas) {
  // Old Pods are the likelier to be ready.
  return {.created = replicas.updated,
          .ready = std::clamp(replicas.ready - replicas.old, 0, std::max(replicas.updated, 0)),
          .old_running = replicas.old};
}

Judgement judge_by_pods(const Evidence& evidence, Time now, const AssessOptions& options,
                        const Observed& observed) {
  Clock clock(now);
  if (evidence.workload == nullptr) {
    const Duration limit = options.limits.*evidence.type->rules->hard_timeout;
    const Ruling ruling = rule_for_unobserved(Reason::NotFound, limit, options, clock);
    Judgement judgement = conclude(ruling, clock);
    judgement.message = explain_absence(ruling, evidence.type->kind);
    return judgement;
  }

  const Facts facts(evidence);
  const Blockers blockers(facts, options, observed, clock);
  const Ruling ruling = apply_rules({facts, blockers, options, observed, clock});
  const Workload& workload = facts.workload;
  Judgement judgement = conclude(ruling, clock);
  judgement.message = explain(ruling, facts, blockers);
  if (judgement.phase == Phase::TimedOut) judgement.expiry = describe_expiry(ruling, workload);
  judgement.replicas = {workload.wanted, workload.updated, workload.ready, workload.available,
                        facts.old_count()};
  judgement.progress = facts.pods_known ? facts.progress() : progress_from(judgement.replicas);
  add_culprits(ruling, facts, blockers, judgement);
  if (judgement.phase != Phase::Complete && ruling.reason != Reason::NotObserved) {
    add_last_try(ruling, facts, blockers, judgement);
  }
  judgement.findings = find_causes(ruling, facts, blockers, observed.last_good);
  add_what_a_tracker_needs(facts, blockers, judgement);
  if (workload.runs_once()) add_how_it_ran(*workload.reading, judgement);
  return judgement;
}

bool reported_complete(const Workload& workload, const Judgement& judgement) {
  return workload.progressing == Progressing::Available &&
         (!judgement.revision ||
          rootward::detail::stable_hash(judgement.revision->name) == workload.current_revision);
}

// Every replica must arrive at the same one, whichever of its watches is ahead.
std::int64_t revision_number(const Evidence& evidence, const Judgement& judgement) {
  if (evidence.workload->reading) return evidence.workload->reading->revision;
  if (!replaces_pods(*evidence.workload)) return 1;
  if (evidence.revisions_missing) return 0;
  std::int64_t highest = 0;
  for (const Revision& revision : evidence.revisions) highest = std::max(highest, revision.number);
  return judgement.revision && judgement.revision->number == highest ? highest : highest + 1;
}

}  // namespace rootward::rollout::detail
