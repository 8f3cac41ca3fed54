#include "tracker/history.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "tracker/inferred_history.hpp"

namespace rootward::rollout::detail {
namespace {

// Kubernetes' times are whole seconds, and a controller takes a moment to make a revision.
constexpr auto kSameMoment = std::chrono::seconds(2);
// The ReplicaSetCreateError condition is not rewritten for a new template, so only time tells
// whether that template fails too.
constexpr auto kTimeToRetry = std::chrono::seconds(5);
// A revision that starts to crash this soon after completing never worked.
constexpr auto kProbation = std::chrono::minutes(10);

bool at_rest(Phase phase) {
  return phase == Phase::Complete || phase == Phase::Paused || phase == Phase::Manual ||
         phase == Phase::Unknown;
}

// A Deployment whose ReplicaSet cannot be created never records the generation.
bool answered(const Workload& workload) {
  return workload.observed || workload.progressing == Progressing::CreateError;
}

bool revision_follows_template(const Evidence& evidence) {
  return !evidence.type->rules || evidence.type->rules->revision_follows_template;
}

// Its controller has yet to take up a new template.
bool awaits_new_revision(const Evidence& evidence, const Judgement& judgement) {
  const auto is_outdated = [&](const Revision& revision) {
    return revision.uid == judgement.revision->uid &&
           revision.template_digest != evidence.workload->template_digest;
  };
  if (evidence.workload->paused && !judgement.revision) return !evidence.revisions_missing;
  return !evidence.workload->observed && judgement.revision &&
         std::any_of(evidence.revisions.begin(), evidence.revisions.end(), is_outdated);
}

}  // namespace

History History::begin(const Workload& workload, Time now) {
  History history;
  history.start_revision(workload, now);
  return history;
}

History History::infer(const Evidence& evidence, Time now, const Limits& limits) {
  const Judgement judgement = judge(evidence, now, {.limits = limits});
  InferredHistory seen = infer_history(evidence, judgement);
  if (evidence.workload->runs_once()) {
    seen.started = evidence.workload->created;
    if (judgement.phase == Phase::Complete) seen.completed = evidence.workload->reading->ended;
  }
  History history;
  history.state_ = {.template_digest = evidence.workload->template_digest,
                    .generation = evidence.workload->template_since,
                    .started = seen.started,
                    .completed = seen.completed,
                    .active = seen.active,
                    .rollback = judgement.revision && !judgement.revision->newest};
  history.identify(evidence, judgement);
  history.began_ = seen.started.known();
  if (seen.active) history.observed_start_ = history.began_.value_or(now);
  history.at_rest_ = at_rest(judgement.phase);
  if (awaits_new_revision(evidence, judgement)) {
    history.state_.active = false;  // whatever came before, we did not see it replaced
    history.start_revision(*evidence.workload, now);
  }
  return history;
}

Step History::advance(const Evidence& evidence, Time now, const Limits& limits) {
  const Workload& workload = *evidence.workload;
  // An author's kind that could not be judged at first sight.
  if (state_.template_digest == 0 && !state_.unnumbered && workload.template_digest != 0) {
    *this = infer(evidence, now, limits);
  }
  const bool respecified = std::exchange(generation_, workload.generation) != workload.generation;
  if (respecified) generation_seen_ = now;
  // An upgraded server may add defaults to an unchanged template, and a ReplicaSet's new template
  // starts nothing.
  const bool may_start = workload.reading || (respecified && replaces_pods(workload));
  if (workload.template_digest != 0) {
    if (may_start && workload.template_digest != state_.template_digest)
      start_revision(workload, now);
    state_.template_digest = workload.template_digest;
  }
  // Edits to a paused Deployment are one rollout, which starts when it is resumed.
  if (state_.unnumbered && (workload.paused || !state_.started)) {
    state_.started = workload.paused ? Stamp() : Stamp(now);
    began_ = now;
  }

  track_counters(workload, now);
  Step step{.judgement = judge_with_clocks(evidence, now, limits)};
  const Judgement& judgement = step.judgement;
  if (const std::optional<Time> wait = inherited_create_error_ends(workload, now)) {
    step.judgement.valid_until = std::min(judgement.valid_until.value_or(*wait), *wait);
  } else if (state_.unnumbered && answered(workload) && is_undone(evidence, judgement)) {
    std::tie(state_, began_) = *before_;
    state_.template_digest = workload.template_digest;
    outgoing_ = {};
  } else if (state_.unnumbered && controller_caught_up(evidence, judgement)) {
    state_.unnumbered = false;
    state_.rollback =
        judgement.revision && std::count(earlier_revisions_.begin(), earlier_revisions_.end(),
                                         judgement.revision->uid.low) != 0;
    identify(evidence, judgement);
    step.started = true;
    if (outgoing_) step.replaced = *std::exchange(outgoing_, {});
    if (step.replaced && state_.rollback) step.replaced->outcome = Outcome::RolledBack;
  }
  if (state_.unnumbered) return step;
  before_ = {};

  if (judgement.revision && judgement.revision->uid != revision_ && !state_.completed) {
    identify(evidence, judgement);  // its object came after the controller's answer
  }
  track_completion(step, now);
  return step;
}

void History::track_completion(Step& step, Time now) {
  const Judgement& judgement = step.judgement;
  // Taking its Pods away does not show that a revision works.
  const bool podless = judgement.replicas.desired == 0;
  wanted_pods_ = wanted_pods_ || !podless;
  if (suspended_ && !podless) state_.active = std::exchange(suspended_, false);
  if (judgement.reason == Reason::NoPodsWanted && wanted_pods_) {
    suspended_ = std::exchange(state_.active, false) || suspended_;
    return;
  }
  if (judgement.phase == Phase::Complete) {
    crashed_early_ = false;
    if (!std::exchange(state_.active, false)) return;
    // Its duration was counted the first time.
    step.completed =
        Ending{Outcome::Complete, state_.failed_after_completion ? std::nullopt : age(now)};
    if (!state_.failed_after_completion) state_.completed = Stamp(now);
    return;
  }
  if (state_.active || !state_.completed) return;
  if (judgement.crashing && now - state_.completed.time() <= kProbation) crashed_early_ = true;
  if (crashed_early_ &&
      (judgement.cause == Cause::CrashLooping || judgement.cause == Cause::PodsRejected)) {
    state_.active = true;
    state_.failed_after_completion = true;
  }
}

void History::shift(Duration step) {
  generation_seen_ += step;
  best_.reached += step;
  if (observed_start_) *observed_start_ += step;
  if (began_) *began_ += step;
  for (Stamp* stamp : {&starting_, &fault_began_, &unfinished_}) {
    if (*stamp) *stamp = Stamp(stamp->time() + step);
  }
}

void History::start_revision(const Workload& workload, Time now) {
  if (state_.active && !state_.unnumbered) {
    outgoing_ = Boxed(Ending{Outcome::Superseded, age(now)});
  }
  if (!state_.unnumbered) before_ = Boxed(std::pair(state_, began_));
  if (state_.completed && !state_.active && !crashed_early_) last_good_ = revision_.low;
  state_ = {.template_digest = workload.template_digest,
            .generation = workload.template_since,
            .started = Stamp(now),
            .sequence = static_cast<std::uint16_t>(state_.sequence + 1),
            .active = true};
  crashed_early_ = false;
  wanted_pods_ = false;
  suspended_ = false;
  observed_start_ = now;
  began_ = now;
  best_ = {};
  state_.unnumbered = true;
}

void History::track_counters(const Workload& workload, Time now) {
  if (at_rest_) best_ = {};
  // Updating a Pod takes it down, so availability is counted afresh from then.
  if (workload.observed &&
      (workload.updated > best_.updated || workload.available > best_.available)) {
    best_ = {std::max(workload.updated, best_.updated), workload.available, now};
  }
}

std::optional<Time> History::inherited_create_error_ends(const Workload& workload, Time now) const {
  const Time end = generation_seen_ + kTimeToRetry;
  const bool inherits =
      state_.unnumbered && before_ && before_->first.refused && !workload.observed;
  return inherits && now < end ? std::optional(end) : std::nullopt;
}

Judgement History::judge_with_clocks(const Evidence& evidence, Time now, const Limits& limits) {
  if (was_starting_) starting_ = Stamp(now);
  if (was_unfinished_) unfinished_ = Stamp(now);
  if (was_faultless_) fault_began_ = Stamp(now);
  const auto with_start = [&](std::optional<Time> start) {
    return judge(evidence, now,
                 {.limits = limits, .observed_start = start, .active = state_.active},
                 {best_.reached, starting_, fault_began_, last_good_, unfinished_});
  };
  // The controller gets its full time for each generation. Otherwise, scaling in the middle of a
  // long rollout would time it out for a moment.
  const bool waiting = !answered(*evidence.workload);
  Judgement judgement = with_start(waiting ? generation_seen_ : observed_start_);
  if (at_rest_ && !at_rest(judgement.phase)) {
    observed_start_ = now;
    judgement = with_start(now);
  }
  at_rest_ = at_rest(judgement.phase);
  was_starting_ = judgement.starting;
  was_unfinished_ = !at_rest_ && judgement.reason != Reason::Stabilizing;
  // Pods that come into sight, as after a rollback, may have had their faults for long.
  was_faultless_ =
      !judgement.pod_fault &&
      (!evidence.type->rules || (!evidence.pods_missing && judgement.progress.created > 0));
  return judgement;
}

// The template went back before the controller had made anything of the change. A Deployment's
// ReplicaSet shows that by itself, even if an upgraded server now spells the template otherwise.
bool History::is_undone(const Evidence& evidence, const Judgement& judgement) const {
  return before_ &&
         (revision_follows_template(evidence) ||
          before_->first.template_digest == state_.template_digest) &&
         judgement.revision && judgement.revision->uid == revision_ &&
         revision_number(evidence, judgement) == before_->first.revision;
}

bool History::controller_caught_up(const Evidence& evidence, const Judgement& judgement) const {
  const Workload& workload = *evidence.workload;
  if (!answered(workload) || workload.template_digest == 0) return false;
  if (workload.paused && judgement.phase != Phase::Complete) return false;
  // A Deployment's revision follows from its template. The others' must be read from the cache,
  // which may still show the last one.
  return revision_follows_template(evidence) || evidence.revisions_missing ||
         judgement.phase == Phase::Complete ||
         (judgement.revision && judgement.revision->uid != revision_);
}

void History::identify(const Evidence& evidence, const Judgement& judgement) {
  if (state_.revision == 0) {
    state_.revision = revision_number(evidence, judgement);
    state_.refused = evidence.workload->progressing == Progressing::CreateError;
  }
  if (judgement.revision) state_.refused = false;  // as a restart would find
  earlier_revisions_.clear();
  for (const Revision& revision : evidence.revisions)
    earlier_revisions_.push_back(revision.uid.low);
  track_revision(*evidence.workload, judgement);
}

void History::track_revision(const Workload& workload, const Judgement& judgement) {
  revision_ = judgement.revision ? judgement.revision->uid : Uid();
  if (!judgement.revision || !judgement.revision->created || state_.rollback) return;
  // Publish the start that a restart or another replica would find, though under Recreate we saw
  // an earlier one, which the duration keeps.
  state_.started = first_used(*judgement.revision, workload);
  if (!began_ || state_.started.time() < *began_ - kSameMoment) began_ = state_.started.time();
}

std::optional<Duration> History::age(Time now) const {
  if (!began_) return {};
  return std::max(std::chrono::floor<Duration>(now - *began_), Duration(0));
}

}  // namespace rootward::rollout::detail
