#include "tracker/ledger.hpp"

#include <algorithm>
#include <utility>

namespace rootward::rollout::detail {
namespace {

using namespace std::chrono_literals;

constexpr int kBatch = 128;  // the watches wait while a batch is judged
constexpr std::size_t kMostSharedVerdicts = 256;

// Judging takes time in proportion to a workload's Pods. Resting in proportion to them too keeps
// the cost of each event flat, however large the workload.
constexpr auto kRestForEachPod = 100us;
constexpr auto kLongestRest = 1s;

std::vector<Uid> owner_uids(const Uid& controller, const Owners& owners) {
  std::vector<Uid> uids;
  if (controller) uids.push_back(controller);
  if (owners) {
    for (const OwnerReference& owner : *owners) uids.push_back(Uid::of(owner.uid));
  }
  return uids;
}

}  // namespace

void Ledger::schedule(const Uid& uid, Entry& entry, Time due) {
  if (due >= entry.due) return;
  queue_.erase({entry.due, uid});
  queue_.emplace(due, uid);
  entry.due = due;
}

void Ledger::touch(const Touched& workloads, Time now) {
  for (const Uid& uid : workloads) {
    const auto [found, added] = entries_.try_emplace(uid);
    Entry& entry = found->second;
    if (added) entry.heard = Stamp(now);
    if (added && !advanced_) {
      entry.in_backlog = true;
      ++backlog_;
    }
    if (entry.rollout && index_.find(uid) == nullptr) {
      schedule(uid, entry, Time());  // it must go before a namesake shows
      continue;
    }
    const Time soonest = entry.in_backlog ? now : now + options_.settle;
    schedule(uid, entry, std::max(soonest, std::min<Time>(entry.rested, now + kLongestRest)));
  }
}

void Ledger::touch_owned(const Uid& owner, Time now) {
  for (auto at = owned_.lower_bound({owner, {}}); at != owned_.end() && at->first == owner; ++at) {
    schedule(at->second, entries_.at(at->second), now);
  }
}

void Ledger::touch_all(Time now) {
  for (auto& [uid, entry] : entries_) schedule(uid, entry, now);
}

void Ledger::clock_stepped(Duration step, Time now) {
  opened_ = std::min(opened_, now);
  for (auto& [uid, entry] : entries_) {
    if (entry.history) entry.history->shift(step);
  }
  touch_all(now);
}

std::optional<Time> Ledger::next_due() const {
  if (queue_.empty()) return {};
  return queue_.begin()->first;
}

void Ledger::advance(Time now, const Gaps& gaps, std::vector<Change>& changes) {
  advanced_ = true;
  if (std::exchange(gaps_, gaps) != gaps) touch_all(now);
  for (int count = 0; count < kBatch && next_due().value_or(Time::max()) <= now; ++count) {
    review(queue_.extract(queue_.begin()).value().second, now, changes);
  }
}

void Ledger::review(const Uid& uid, Time now, std::vector<Change>& changes) {
  Entry& entry = entries_.at(uid);
  entry.due = Time::max();
  const Workload* workload = index_.find(uid);
  const Placement placement =
      workload != nullptr ? options_.place(*workload) : Placement{Placement::State::Excluded};
  const bool owned = workload != nullptr && workload->controller;
  file_under_owners(uid, entry, owned ? Uid::of(workload->controller->uid) : Uid(),
                    placement.owners);
  if (placement.state == Placement::State::Unknown) return;

  if (placement.state == Placement::State::Included) {
    judge_entry(*workload, entry, now, changes);
  } else if (entry.rollout) {
    changes.push_back(Access::change(Change::Type::Removed, *entry.rollout));
    entry.rollout.reset();
    entry.history.reset();
  }
  entry.excluded = placement.state == Placement::State::Excluded;
  if (std::exchange(entry.in_backlog, false)) --backlog_;
  if (workload == nullptr) entries_.erase(uid);
}

// A workload can appear long after it was made: a label or a right lets us see it, or a ReplicaSet
// loses its Deployment. A new one reaches us late only through an outage or under load.
bool Ledger::is_old(const Evidence& evidence, Time heard, Time now) const {
  const Workload& workload = *evidence.workload;
  const Time created = workload.created.time();
  if (created < opened_ - 1s || created < heard - 2min) return true;
  const bool may_have_hidden = options_.selective || workload.source == Source::ReplicaSet;
  return may_have_hidden && created < now - 3s &&
         judge(evidence, now, {.limits = options_.limits}).phase == Phase::Complete;
}

void Ledger::judge_entry(const Workload& workload, Entry& entry, Time now,
                         std::vector<Change>& changes) {
  const Evidence evidence = index_.evidence(workload, gaps_);
  bool found = false;
  if (!entry.history) {
    found = entry.in_backlog || entry.excluded || is_old(evidence, entry.heard.time(), now);
    entry.history =
        found ? History::recall(evidence, now, options_.limits) : History::begin(workload, now);
  }
  Step step = entry.history->advance(evidence, now, options_.limits);

  std::size_t pods = 0;
  for (const PodGroup& group : evidence.pods) pods += group.pods.size();
  entry.rested = now + static_cast<int>(pods) * kRestForEachPod;
  if (step.judgement.valid_until) schedule(workload.uid, entry, *step.judgement.valid_until);

  // These two differ for every workload, so they are kept beside the verdict, which can be shared.
  const auto revision = std::exchange(step.judgement.revision, {});
  const Stamp last_progress(std::exchange(step.judgement.last_progress, {}).value_or(Time()));
  entry.revision = revision ? revision->id() : RevisionId();

  const std::optional<Rollout> before = entry.rollout;
  const RolloutData* was = before ? &data_of(*before) : nullptr;
  if (was != nullptr && !step.started && was->generation == workload.generation &&
      was->story == entry.history->story() && was->owners == entry.owners &&
      was->last_progress == last_progress && judgement_of(was->verdict) == step.judgement) {
    return;
  }
  entry.rollout = Access::rollout(
      {workload.uid,
       make_verdict(workload, entry.history->story().revision, std::move(step.judgement)),
       entry.owners, entry.history->story(), last_progress, workload.generation});

  // The revision that gives way is published as it last was, before the template changed.
  if (was != nullptr && was->story.active &&
      was->story.template_digest != workload.template_digest && !entry.giving_way) {
    entry.giving_way = Boxed(*before);
  }
  if (step.gave_way && entry.giving_way) {
    changes.push_back(Access::change(Change::Type::Finished, *entry.giving_way, *step.gave_way));
  }
  if (!entry.history->story().unnumbered) entry.giving_way = {};
  const Change::Type news = step.started ? Change::Type::Started : Change::Type::Updated;
  changes.push_back(Access::change(found ? Change::Type::Found : news, *entry.rollout));
  if (step.completed) {
    changes.push_back(Access::change(Change::Type::Finished, *entry.rollout, *step.completed));
  }
}

// Nearly every workload is complete, and those of one kind and size have the same verdict.
Verdict Ledger::make_verdict(const Workload& workload, std::int64_t revision, Judgement judgement) {
  if (judgement.phase != Phase::Complete) {
    return Access::verdict(workload.kind(), workload.key, revision, std::move(judgement));
  }
  const std::pair shape(workload.source, judgement.replicas.desired);
  auto last = complete_.find(shape);
  if (last == complete_.end() || judgement_of(last->second) != judgement) {
    if (complete_.size() == kMostSharedVerdicts) complete_.clear();
    last =
        complete_
            .insert_or_assign(shape, Access::verdict(workload.kind(), {}, 0, std::move(judgement)))
            .first;
  }
  return Access::verdict_like(last->second, workload.key, revision);
}

void Ledger::file_under_owners(const Uid& uid, Entry& entry, const Uid& controller, Owners owners) {
  if (entry.controller == controller && entry.owners == owners) return;
  for (const Uid& owner : owner_uids(entry.controller, entry.owners)) owned_.erase({owner, uid});
  entry.controller = controller;
  entry.owners = std::move(owners);
  for (const Uid& owner : owner_uids(entry.controller, entry.owners)) owned_.emplace(owner, uid);
}

std::optional<CurrentPod> Ledger::find_current_pod(const Uid& uid) const {
  const std::optional<PodPlace> place = index_.find_pod(uid);
  const auto entry = place ? entries_.find(place->workload) : entries_.end();
  if (entry == entries_.end() || !entry->second.rollout) return {};
  const Rollout& rollout = *entry->second.rollout;
  if (data_of(rollout).story.unnumbered || !entry->second.revision.has(*place->pod, place->owner)) {
    return {};
  }
  return CurrentPod{rollout, place->pod->created.time()};
}

const Rollout* Ledger::find_rollout(const Uid& uid) const {
  const auto entry = entries_.find(uid);
  return entry != entries_.end() && entry->second.rollout ? &*entry->second.rollout : nullptr;
}

void Ledger::add_rollouts(std::vector<Rollout>& out) const {
  out.reserve(out.size() + entries_.size());
  for (const auto& [uid, entry] : entries_) {
    if (entry.rollout) out.push_back(*entry.rollout);
  }
}

void Ledger::add_owned(const Uid& owner, std::vector<Rollout>& out) const {
  for (auto at = owned_.lower_bound({owner, {}}); at != owned_.end() && at->first == owner; ++at) {
    if (const auto& rollout = entries_.at(at->second).rollout) out.push_back(*rollout);
  }
}

}  // namespace rootward::rollout::detail
