#include "status/watch/followed_objects.hpp"

#include <algorithm>
#include <utility>

#include "rootward/kube/log.hpp"
#include "rootward/rollout/custom_kind.hpp"
#include "status/choose.hpp"
#include "status/finished_jobs.hpp"
#include "status/reading_plan.hpp"

namespace rootward::cli {
namespace {

constexpr auto kPollPeriod = std::chrono::seconds(1);
constexpr auto kTimeForLastEvent = std::chrono::seconds(3);

Judged judged_from(const rollout::Rollout& rollout) {
  return {.verdict = rollout.verdict(),
          .uid = rollout.uid(),
          .owners = rollout.owners(),
          .created = rollout.started(),
          .started = rollout.started()};
}

bool is_run(const rollout::Rollout& rollout) {
  return rollout.kind().same_as({"batch/v1", "Job"}) || rollout.verdict().ended();
}

Judged cut_off(Judged job) {
  const rollout::Verdict last = job.verdict;
  job.verdict = rollout::to_verdict(
      last.kind(), last.key(),
      {.reason = rollout::Reason::Deleted,
       .message = "it was deleted, or is no longer selected, before it had ended. Until then: " +
                  last.message(),
       .replicas = last.replicas()});
  return job;
}

std::vector<Kind> kinds_of(const rollout::SnapshotOptions& part) {
  std::vector<Kind> kinds = part.kinds.empty() ? rollout::workload_kinds() : part.kinds;
  kinds.insert(kinds.end(), part.more_kinds.begin(), part.more_kinds.end());
  return kinds;
}

}  // namespace

FollowedObjects::FollowedObjects(const Client& client, const Query& query, const Look& first_look,
                                 const Patience& patience)
    : client_(client), watched_(query), polled_(query), short_lived_(query), existing_(query) {
  log::set_sink([this](const log::Record& record) {
    const std::lock_guard lock(mutex_);
    if (record.level >= log::Level::Warning) warnings_.push_back(record.message);
  });
  sort_targets(first_look);
  if (watched_.targets.empty() && !query.targets.empty()) return;
  for (const rollout::SnapshotOptions& part : reading_plan(watched_)) {
    std::vector<Kind> kinds = kinds_of(part);
    std::erase_if(kinds, [&](const Kind& kind) { return first_look.unlisted.contains(kind); });
    if (kinds.empty()) continue;
    // Verdicts can do without ReplicaSets, and an owner's without its Jobs.
    std::vector<Kind> needed = kinds;
    std::erase_if(needed, [&](const Kind& kind) {
      const auto names_it = [&](const Target& target) { return target.is_of(kind); };
      return (kind.name() == "ReplicaSet" || kind.name() == "Job" || kind.name() == "Pod") &&
             std::ranges::none_of(query.targets, names_it);
    });
    const rollout::Tracker tracker(client,
                                   {.namespaces = part.ns.empty() ? Lines() : Lines{part.ns},
                                    .label_selector = query.selector.text(),
                                    .stop_at_kind = query.stop_at_kind,
                                    .limits = query.judging.limits,
                                    .kinds = std::move(kinds),
                                    .settle = Duration(1),  // someone is waiting
                                    .find_owners = query.targets.empty() || needs_owners(query),
                                    .status_rules = query.rules});
    parts_.push_back(
        {tracker, ClusterContact(client, part.ns, std::move(needed), patience),
         tracker.subscribe([this](const rollout::Change& change) { add_change(change); })});
  }
}

FollowedObjects::~FollowedObjects() {
  parts_.clear();
  log::set_sink({});
}

void FollowedObjects::sort_targets(const Look& first_look) {
  const Query query = watched_;
  const TargetIndex targets(query.targets);
  std::set<const Target*> settled;
  short_lived_.targets.clear();
  existing_.targets.clear();
  for (const Judged& object : first_look.objects) {
    const rollout::Verdict& verdict = object.verdict;
    // A Job may be gone before the tracker has listed it.
    if (!first_look.unlisted.contains(verdict.kind())) {
      if (verdict.ended()) settled_.emplace(identity(verdict), object);
      for (const Target* target : targets.naming(verdict.kind(), verdict.key())) {
        if (!target->may_delete_itself) continue;
        short_lived_.targets.push_back(*target);
        if (!verdict.ended() && !query.follow_latest && object.owners.empty())
          unseen_jobs_.emplace(identity(verdict), object);
      }
    }
    const bool only_exists =
        verdict.reason() == rollout::Reason::Exists && !rollout::is_custom_resource(verdict.kind());
    if (!only_exists && !object.uid.empty()) continue;
    for (const Target* target : targets.naming(verdict.kind(), verdict.key())) {
      if (target->name.empty() || target->may_own) continue;
      settled.insert(target);
      settled_.emplace(identity(verdict), object);
      if (!only_exists || target->may_be_absent || verdict.asks_to_be_skipped()) continue;
      existing_.targets.push_back(*target);
      existing_objects_.push_back(identity(verdict));
    }
  }
  watched_.targets.clear();
  polled_.targets.clear();
  for (const Target& target : query.targets) {
    if (settled.contains(&target)) continue;
    watched_.targets.push_back(target);
    // A tracker's selector would hide an owner that lacks the labels of its workloads.
    if (first_look.unlisted.contains(*target.kind) ||
        (target.may_own && !target.name.empty() && !query.selector.empty())) {
      polled_.targets.push_back(target);
      polled_.targets.back().may_own = false;
    }
  }
}

void FollowedObjects::add_change(const rollout::Change& change) {
  using Type = rollout::Change::Type;
  const std::lock_guard lock(mutex_);
  if (change.type() == Type::Finished && change.outcome() == rollout::Outcome::Complete) {
    completed_.push_back(change.rollout());
  }
  if (change.type() == Type::Removed && is_run(change.rollout()))
    removed_runs_.push_back(change.rollout());
  changed_ = true;
  news_.notify_one();
}

bool FollowedObjects::await_change(Duration limit) {
  std::unique_lock lock(mutex_);
  news_.wait_for(lock, limit, [this] { return changed_; });
  return std::exchange(changed_, false);
}

bool FollowedObjects::check(Instant now) {
  bool all = true;
  for (Part& part : parts_) {
    const bool ready = part.tracker.ready();
    all = part.contact.check(part.tracker, now) && ready && all;
  }
  return all;
}

bool FollowedObjects::is_lost() const {
  return std::ranges::any_of(parts_, [](const Part& part) { return part.contact.is_lost(); });
}

// A tracker drops a Job before its listeners hear how that went, so each stays until they have.
void FollowedObjects::remember_runs(const std::vector<rollout::Rollout>& current,
                                    const std::vector<rollout::Rollout>& removed) {
  for (const rollout::Rollout& run : current) {
    if (is_run(run) && !removed_uids_.contains(run.uid()))
      settled_.insert_or_assign(identity(run.verdict()), judged_from(run));
  }
  for (const rollout::Rollout& run : removed) {
    removed_uids_.insert(run.uid());
    const auto known = settled_.find(identity(run.verdict()));
    if (known != settled_.end() && known->second.uid != run.uid() &&
        !removed_uids_.contains(known->second.uid))
      continue;  // it runs anew
    // An owner may rightly replace its Job.
    const bool matters =
        run.owners().empty() && !watched_.follow_latest && !run.verdict().asks_to_be_skipped();
    if (run.verdict().ended() || matters) {
      settled_.insert_or_assign(identity(run.verdict()), run.verdict().ended()
                                                             ? judged_from(run)
                                                             : cut_off(judged_from(run)));
    } else if (known != settled_.end()) {
      settled_.erase(known);
    }
  }
}

FollowedObjects::State FollowedObjects::state(Instant now) {
  if (!polled_.targets.empty() && now >= poll_due_) try {
      poll_due_ = now + kPollPeriod;
      polled_objects_ = look_at_cluster(client_, polled_).objects;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::Stopped || is_refusal(error)) throw;
      log::warning(error.what());
    }
  State state;
  for (const Part& part : parts_) {
    for (rollout::Rollout& rollout : part.tracker.rollouts())
      state.rollouts.push_back(std::move(rollout));
  }
  std::unique_lock lock(mutex_);
  state.completed = std::exchange(completed_, {});
  const std::vector<rollout::Rollout> removed = std::exchange(removed_runs_, {});
  lock.unlock();
  remember_runs(state.rollouts, removed);

  state.objects = polled_objects_;
  for (const rollout::Rollout& rollout : state.rollouts)
    state.objects.push_back(judged_from(rollout));
  std::erase_if(state.objects, [this](const Judged& object) {
    return settled_.contains(identity(object.verdict));
  });
  for (const auto& [id, object] : settled_) state.objects.push_back(object);
  recover_missed_endings(state.objects, now);
  account_for_unseen_jobs(state.objects, now);
  return state;
}

bool FollowedObjects::polls() const {
  return !polled_.targets.empty() || !unseen_jobs_.empty();
}

bool FollowedObjects::find_deletions() {
  if (existing_.targets.empty()) return false;
  std::set<Identity> present;
  for (const Judged& object : look_at_cluster(client_, existing_).objects) {
    if (object.verdict.phase() != rollout::Phase::Terminating)
      present.insert(identity(object.verdict));
  }
  bool any = false;
  for (const Identity& id : existing_objects_) {
    rollout::Verdict& verdict = settled_.at(id).verdict;
    if (present.contains(id) || verdict.reason() == rollout::Reason::Deleted) continue;
    verdict = rollout::to_verdict(
        verdict.kind(), verdict.key(),
        {.reason = rollout::Reason::Deleted, .message = "it was deleted during the watch"});
    any = true;
  }
  return any;
}

// One that went before a tracker listed it has failed, unless an Event soon says how it ended.
void FollowedObjects::account_for_unseen_jobs(std::vector<Judged>& objects, Instant now) {
  if (!unseen_until_) unseen_until_ = now + kTimeForLastEvent;
  std::erase_if(unseen_jobs_, [this](const auto& job) { return settled_.contains(job.first); });
  for (const auto& [id, job] : unseen_jobs_) {
    objects.push_back(now < *unseen_until_ ? job
                                           : settled_.emplace(id, cut_off(job)).first->second);
  }
}

// It reads nothing while each Job is accounted for.
void FollowedObjects::recover_missed_endings(std::vector<Judged>& objects, Instant now) {
  if (now < events_due_) return;
  events_due_ = now + kPollPeriod;
  const std::size_t known = objects.size();
  add_finished_jobs(client_, short_lived_, objects);
  for (std::size_t i = known; i < objects.size(); ++i)
    settled_.emplace(identity(objects[i].verdict), objects[i]);
}

Lines FollowedObjects::take_warnings() {
  const std::lock_guard lock(mutex_);
  return std::exchange(warnings_, {});
}

}  // namespace rootward::cli
