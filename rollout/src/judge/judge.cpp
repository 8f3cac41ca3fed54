// From evidence to a judgement: the facts, then the troubles, then a ruling and its words.
#include "rootward/rollout/detail/judge.hpp"

#include <algorithm>

#include "causes/events.hpp"
#include "causes/reasons.hpp"
#include "causes/signs.hpp"
#include "judge/custom_workload.hpp"
#include "judge/findings.hpp"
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

void add_culprits(const Ruling& ruling, const Facts& facts, const Troubles& troubles,
                  Judgement& judgement) {
  std::vector<std::string>& names = judgement.culprits;
  if (judgement.cause == Cause::PodsRejected) names = names_of(troubles.rejections);
  for (const Trouble* one : ruling.culprits) names.emplace_back(one->pod->name.view());
  if (ruling.reason == Reason::OnDelete) {
    for (const Pod* pod : facts.live_old) names.emplace_back(pod->name.view());
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

// What Kubernetes last tried, and said.
void add_last_try(const Ruling& ruling, const Facts& facts, const Troubles& troubles,
                  Judgement& judgement) {
  const Cause cause = judgement.cause;
  const Trouble* shown =
      ruling.culprits.empty() ? holdup_to_show(troubles) : ruling.culprits.front();
  if (shown != nullptr && shown->event != nullptr) judgement.event = shown->event->text();

  // A limit that someone set on the whole rollout stays passed.
  if (ruling.reason == Reason::RolloutTimeout || ruling.reason == Reason::HealthCheckTimeout)
    return;
  if (cause == Cause::CreateRejected || cause == Cause::CreateRefused ||
      cause == Cause::QuotaExceeded) {
    const Note* note = find_note(facts.creators_notes(), Topic::CreateRefused);
    judgement.retried = true;
    judgement.last_failed_try = note != nullptr ? note->last : Stamp();
  } else if (cause == Cause::PodsRejected) {
    judgement.retried = true;
    judgement.last_failed_try = troubles.rejections.pods.back().ended;
  } else if (cause != Cause::None && cause != Cause::BlockedByOldPod && !ruling.culprits.empty()) {
    judgement.retried = meaning_of(ruling.culprits.front()->sign).retried;
    judgement.next_try = ruling.culprits.front()->next_try;
    for (const Trouble* one : ruling.culprits) {
      judgement.next_try = std::min(judgement.next_try, one->next_try);  // unknown comes first
      judgement.last_failed_try = std::max(judgement.last_failed_try, one->last_failed_try);
    }
  }
}

void add_what_a_tracker_needs(const Facts& facts, const Troubles& troubles, Judgement& judgement) {
  const Workload& workload = facts.workload;
  const auto some_current = [&](const auto& test) {
    return troubles.first([&](const Trouble& one) {
      return one.role == Holdup::Role::Current && test(one);
    }) != nullptr;
  };
  const bool rejected = !troubles.rejections.pods.empty();
  judgement.ignores_annotation = workload.own_limits && !workload.own_limits->complaints.empty();
  judgement.revision = facts.revision;
  judgement.old_pods = facts.has_live_old() || facts.terminating_old > 0 || facts.held > 0;
  judgement.pod_fault =
      rejected || some_current([](const Trouble& one) { return is_fault(one.sign); });
  judgement.crashing =
      rejected || some_current([](const Trouble& one) { return is_crash(one.sign); });
  judgement.starting =
      some_current([](const Trouble& one) { return one.excused && !is_crash(one.sign); });

  const bool reported =
      workload.progressing == Progressing::Moving || workload.progressing == Progressing::Available;
  judgement.last_progress =
      std::max({facts.newest != nullptr ? facts.newest->created : Stamp(), troubles.last_ready,
                facts.revision ? facts.revision->created : Stamp(),
                reported ? workload.progressing_updated : Stamp()})
          .known();
}

}  // namespace

Progress progress_from(const Replicas& replicas) {
  // Old Pods are the likelier to be ready.
  return {.created = replicas.updated,
          .ready = std::clamp(replicas.ready - replicas.old, 0, std::max(replicas.updated, 0)),
          .old_running = replicas.old};
}

Judgement judge(const Evidence& evidence, Time now, const AssessOptions& options,
                const Observed& observed) {
  Clock clock(now);
  if (evidence.workload == nullptr) {
    const Duration limit = options.limits.*traits_of(evidence.source).hard_timeout;
    const Ruling ruling = rule_unheard(Reason::NotFound, limit, options, clock);
    Judgement judgement = conclude(ruling, clock);
    judgement.message = explain_absence(ruling, evidence.source);
    return judgement;
  }
  if (evidence.workload->custom) return judge_custom(*evidence.workload);

  const Facts facts(evidence);
  const Troubles troubles(facts, options, observed, clock);
  const Ruling ruling = apply_rules(facts, troubles, options, observed, clock);
  const Workload& workload = facts.workload;
  Judgement judgement = conclude(ruling, clock);
  judgement.message = explain(ruling, facts, troubles);
  if (judgement.phase == Phase::TimedOut) judgement.expiry = describe_expiry(ruling, workload);
  judgement.replicas = {workload.wanted, workload.updated, workload.ready, workload.available,
                        facts.old_count()};
  judgement.progress = facts.pods_known ? facts.progress() : progress_from(judgement.replicas);
  add_culprits(ruling, facts, troubles, judgement);
  if (judgement.phase != Phase::Complete && ruling.reason != Reason::NotObserved) {
    add_last_try(ruling, facts, troubles, judgement);
  }
  judgement.findings = find_causes(ruling, facts, troubles, observed.last_good);
  add_what_a_tracker_needs(facts, troubles, judgement);
  return judgement;
}

// Every replica must arrive at the same one, whichever of its watches is ahead.
std::int64_t revision_number(const Evidence& evidence, const Judgement& judgement) {
  if (evidence.workload->custom) return evidence.workload->custom->assessment.revision;
  if (evidence.source == Source::ReplicaSet) return 1;
  if (evidence.source == Source::Deployment ? evidence.gaps.replica_sets
                                            : evidence.gaps.controller_revisions) {
    return 0;
  }
  std::int64_t highest = 0;
  for (const Revision& revision : evidence.revisions) highest = std::max(highest, revision.number);
  return judgement.revision && judgement.revision->number == highest ? highest : highest + 1;
}

}  // namespace rootward::rollout::detail
