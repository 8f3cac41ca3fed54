#include "tracker/rollout_store.hpp"

#include <algorithm>
#include <utility>

#include "rootward/rollout/release.hpp"

namespace rootward::rollout::detail {
namespace {

using namespace std::chrono_literals;

constexpr int kBatch = 128;  // the watches wait while a batch is judged
constexpr std::size_t kMostSharedVerdicts = 256;

// Judging takes time in proportion to a workload's Pods. Resting in proportion to them too keeps
// the cost of each event flat, however large the workload.
constexpr auto kPauseForEachPod = 100us;
constexpr auto kLongestPauseInJudging = 1s;

std::vector<Uid> owner_uids(const Uid& controller, const Owners& owners) {
  std::vector<Uid> uids;
  if (controller) uids.push_back(controller);
  if (owners) {
    for (const OwnerReference& owner : *owners) uids.push_back(Uid::of(owner.uid));
  }
  return uids;
}

}  // namespace

void RolloutStore::schedule(const Uid& uid, Entry& entry, Time due) {
  if (due >= entry.due) return;
  if (entry.due != Time::max()) queue_.erase({entry.due, uid});
  queue_.emplace(due, uid);
  entry.due = due;
}

void RolloutStore::touch(const ChangedWorkloads& workloads, Time now) {
  for (const Uid& uid : workloads) {
    const auto [entry, added] = entries_.find_or_add(uid);
    if (added) entry.first_seen = Stamp(now);
    if (added && !advanced_) {
      entry.in_backlog = true;
      ++backlog_;
    }
    if (entry.rollout && index_.find(uid) == nullptr) {
      schedule(uid, entry, Time());  // it must go before a new one of its name shows
      continue;
    }
    const Time soonest = entry.in_backlog ? now : now + options_.settle;
    schedule(uid, entry,
             std::max(soonest, std::min<Time>(entry.not_before, now + kLongestPauseInJudging)));
  }
}

void RolloutStore::touch_owned(const Uid& owner, Time now) {
  for (auto at = owned_.lower_bound({owner, {}}); at != owned_.end() && at->first == owner; ++at) {
    schedule(at->second, entries_.at(at->second), now);
  }
}

void RolloutStore::touch_all(Time now) {
  entries_.each([&](const Uid& uid, Entry& entry) { schedule(uid, entry, now); });
}

void RolloutStore::clock_stepped(Duration step, Time now) {
  opened_ = std::min(opened_, now);
  entries_.each([&](const Uid&, Entry& entry) {
    if (entry.history) entry.history->shift(step);
  });
  touch_all(now);
}

std::optional<Time> RolloutStore::next_due() const {
  if (queue_.empty()) return {};
  return queue_.begin()->first;
}

void RolloutStore::advance(Time now, const MissingKinds& missing, std::vector<Change>& changes) {
  advanced_ = true;
  if (std::exchange(missing_, missing) != missing) touch_all(now);
  for (int count = 0; count < kBatch && next_due().value_or(Time::max()) <= now; ++count) {
    review(queue_.extract(queue_.begin()).value().second, now, changes);
  }
}

void RolloutStore::review(const Uid& uid, Time now, std::vector<Change>& changes) {
  Entry& entry = entries_.at(uid);
  entry.due = Time::max();
  const std::size_t changes_before = changes.size();
  const std::vector<Uid> owners_before = owner_uids(entry.controller, entry.owners);
  const Workload* workload = index_.find(uid);
  const Selection selection =
      workload != nullptr ? options_.select(*workload) : Selection{Selection::State::Excluded};
  const bool owned = workload != nullptr && workload->controller;
  file_under_owners(uid, entry, owned ? Uid::of(workload->controller->uid) : Uid(),
                    selection.owners);
  if (selection.state == Selection::State::Unknown) return;

  const bool shown = selection.state == Selection::State::Included;
  if (entry.shown && !shown) {
    changes.push_back(Access::change(Change::Type::Removed, entry.rollout.value()));
  }
  if (selection.state == Selection::State::Excluded) {
    entry.rollout.reset();
    entry.history.reset();
  } else if (shown && (entry.shown || !entry.rollout)) {
    judge_entry(*workload, entry, now, changes);
  } else {
    std::vector<Change> unreported;
    judge_entry(*workload, entry, now, unreported);
    if (shown) changes.push_back(Access::change(Change::Type::Found, entry.rollout.value()));
  }
  entry.shown = shown;
  entry.excluded = selection.state == Selection::State::Excluded;
  if (std::exchange(entry.in_backlog, false)) --backlog_;
  if (changes.size() > changes_before) {
    touch_owners(owners_before, now);
    touch_owners(owner_uids(entry.controller, entry.owners), now);
  }
  if (workload == nullptr) {
    entries_.erase(uid);
  } else if (workload->gone) {
    touch(index_.erase(uid), now);
  }
}

void RolloutStore::touch_owners(const std::vector<Uid>& owners, Time now) {
  for (const Uid& uid : owners) {
    const Workload* owner = index_.find(uid);
    if (owner != nullptr && owner->type->may_own_workloads) schedule(uid, entries_.at(uid), now);
  }
}

std::vector<Verdict> RolloutStore::verdicts_beneath(const Uid& owner) const {
  std::vector<Rollout> owned;
  add_owned(owner, owned);
  std::optional<Time> latest;
  for (const Rollout& rollout : owned) {
    if (std::ranges::count(workload_kinds(), rollout.kind()) > 0)
      latest = std::max(latest, rollout.started());
  }
  std::vector<Verdict> verdicts;
  for (const Rollout& rollout : owned) {
    if (is_judged_by_pods(rollout.kind()) && !rollout.verdict().asks_to_be_skipped() &&
        !is_unrelated_run(rollout.verdict(), rollout.owners(), latest)) {
      verdicts.push_back(rollout.verdict());
    }
  }
  return verdicts;
}

// A workload can appear long after it was made: a label or a right lets us see it, or a ReplicaSet
// loses its Deployment. A new one reaches us late only through an outage or under load.
bool RolloutStore::is_old(const Evidence& evidence, Time first_seen, Time now) const {
  const Workload& workload = *evidence.workload;
  const Time created = workload.created.time();
  if (created < opened_ - 1s || created < first_seen - 2min) return true;
  const bool may_have_hidden = options_.selective || workload.type->is_revision();
  return may_have_hidden && created < now - 3s &&
         judge(evidence, now, {.limits = options_.limits}).phase == Phase::Complete;
}

void RolloutStore::judge_entry(const Workload& workload, Entry& entry, Time now,
                               std::vector<Change>& changes) {
  Evidence evidence = index_.evidence(workload, missing_);
  if (workload.type->may_own_workloads) evidence.beneath = verdicts_beneath(workload.uid);
  bool found = false;
  if (!entry.history) {
    found = entry.in_backlog || entry.excluded || is_old(evidence, entry.first_seen.time(), now);
    entry.history =
        found ? History::infer(evidence, now, options_.limits) : History::begin(workload, now);
  }
  Step step = entry.history->advance(evidence, now, options_.limits);

  std::size_t pods = 0;
  for (const PodGroup& group : evidence.pods) pods += group.pods.size();
  entry.not_before = now + static_cast<int>(pods) * kPauseForEachPod;
  if (step.judgement.valid_until) schedule(workload.uid, entry, *step.judgement.valid_until);

  // These two differ for every workload, so they are kept beside the verdict, which can be shared.
  const auto revision = std::exchange(step.judgement.revision, {});
  const Stamp last_progress(std::exchange(step.judgement.last_progress, {}).value_or(Time()));
  entry.revision = revision ? revision->id() : RevisionId();

  const std::optional<Rollout> before = entry.rollout;
  const RolloutData* was = before ? &data_of(*before) : nullptr;
  if (was != nullptr && !step.started && was->generation == workload.generation &&
      was->state == entry.history->state() && was->owners == entry.owners &&
      was->last_progress == last_progress && judgement_of(was->verdict) == step.judgement) {
    return;
  }
  entry.rollout = Access::rollout(
      {workload.uid,
       make_verdict(workload, entry.history->state().revision, std::move(step.judgement)),
       entry.owners, entry.history->state(), last_progress, workload.generation});

  // The revision that is replaced is published as it last was, before the template changed.
  if (was != nullptr && was->state.active &&
      was->state.template_digest != workload.template_digest && !entry.outgoing) {
    entry.outgoing = Boxed(*before);
  }
  if (step.replaced && entry.outgoing) {
    changes.push_back(Access::change(Change::Type::Finished, *entry.outgoing, *step.replaced));
  }
  if (!entry.history->state().unnumbered) entry.outgoing = {};
  const Change::Type news = step.started ? Change::Type::Started : Change::Type::Updated;
  changes.push_back(Access::change(found ? Change::Type::Found : news, *entry.rollout));
  if (step.completed) {
    changes.push_back(Access::change(Change::Type::Finished, *entry.rollout, *step.completed));
  }
}

// Nearly every workload is complete, and those of one kind and size have the same verdict.
Verdict RolloutStore::make_verdict(const Workload& workload, std::int64_t revision,
                                   Judgement judgement) {
  if (judgement.phase != Phase::Complete) {
    return Access::verdict(workload.kind(), workload.key, revision, std::move(judgement));
  }
  const std::pair shape(workload.type, judgement.replicas.desired);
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

void RolloutStore::file_under_owners(const Uid& uid, Entry& entry, const Uid& controller,
                                     Owners owners) {
  if (entry.controller == controller && entry.owners == owners) return;
  for (const Uid& owner : owner_uids(entry.controller, entry.owners)) owned_.erase({owner, uid});
  entry.controller = controller;
  entry.owners = std::move(owners);
  for (const Uid& owner : owner_uids(entry.controller, entry.owners)) owned_.emplace(owner, uid);
}

std::optional<CurrentPod> RolloutStore::find_current_pod(const Uid& uid) const {
  const std::optional<PodWithOwners> place = index_.find_pod(uid);
  const Entry* entry = place ? entries_.find(place->workload) : nullptr;
  if (entry == nullptr || !entry->shown) return {};
  const Rollout& rollout = *entry->rollout;
  if (data_of(rollout).state.unnumbered || !entry->revision.has(*place->pod, place->owner)) {
    return {};
  }
  return CurrentPod{rollout, place->pod->created.time()};
}

const Rollout* RolloutStore::find_rollout(const Uid& uid) const {
  const Entry* entry = entries_.find(uid);
  return entry != nullptr && entry->rollout ? &*entry->rollout : nullptr;
}

void RolloutStore::add_rollouts(std::vector<Rollout>& out) const {
  out.reserve(out.size() + entries_.size());
  // Each copy is an atomic increment, which waits for its memory alone. So that is fetched first.
  std::vector<const Rollout*> shown;
  shown.reserve(entries_.size());
  entries_.each([&](const Uid&, const Entry& entry) {
    if (!entry.shown) return;
    shown.push_back(&*entry.rollout);
    __builtin_prefetch(&data_of(*entry.rollout));
  });
  for (const Rollout* rollout : shown) out.push_back(*rollout);
}

void RolloutStore::add_owned(const Uid& owner, std::vector<Rollout>& out, bool hidden_too) const {
  for (auto at = owned_.lower_bound({owner, {}}); at != owned_.end() && at->first == owner; ++at) {
    const Entry& entry = entries_.at(at->second);
    if (entry.rollout && (entry.shown || hidden_too)) out.push_back(*entry.rollout);
  }
}

}  // namespace rootward::rollout::detail
