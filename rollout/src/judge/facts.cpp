#include "judge/facts.hpp"

#include <algorithm>
#include <charconv>

#include "causes/classify_event.hpp"
#include "causes/symptom_table.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::rollout::detail {
namespace {

CurrentRevision describe(const Revision& current, std::span<const Revision> all) {
  const auto newer = [&](const Revision& other) { return other.created > current.created; };
  return {.uid = current.uid,
          .name = std::string(current.name.view()),
          .number = current.number,
          .created = current.created,
          .pod_label = current.pod_label,
          .newest = std::none_of(all.begin(), all.end(), newer)};
}

std::optional<FailedCreate> copy_of(const Boxed<FailedCreate>& failed_create) {
  return failed_create ? std::optional(*failed_create) : std::nullopt;
}

}  // namespace

Facts::Facts(const Evidence& given)
    : evidence(given),
      workload(*given.workload),
      rules(workload.type->rules.value()),
      revisions_known(!evidence.revisions_missing) {
  const bool has_replica_sets = rules.revisions_own_pods();
  // Only its ReplicaSets lead from a Deployment to its Pods.
  pods_known =
      !evidence.pods_missing && (revisions_known || !has_replica_sets || workload.replicas == 0);

  const Revision* current = revisions_known && rules.revisions != nullptr
                                ? rules.current_revision(workload, evidence.revisions)
                                : nullptr;
  if (current != nullptr) {
    revision = describe(*current, evidence.revisions);
    failed_create = copy_of(current->failed_create);
  } else if (rules.revisions == nullptr) {
    revision = {.uid = workload.uid, .name = workload.key.name, .created = workload.created};
    failed_create = copy_of(workload.failed_create);
  } else if (has_replica_sets) {
    replica_set_not_created = workload.progressing == Progressing::CreateError;
    revision_exists = !revisions_known && !replica_set_not_created;
    // Where the ReplicaSet is only assumed, the Deployment's copy of its condition stands in.
    failed_create = copy_of(revision_exists ? workload.failed_create : workload.create_error);
  }
  if (pods_known && (revisions_known || !has_replica_sets)) sort_pods(current);
  if (pods_known && rules.failed_creates_in_events) find_failed_create_in_events();
}

std::span<const CachedEvent> Facts::events_about(const Uid& subject) const {
  if (evidence.events == nullptr) return {};
  return evidence.events->about(subject, workload.key.ns);
}

std::span<const CachedEvent> Facts::creators_events() const {
  return events_about(rules.revisions_own_pods() && revision ? revision->uid : workload.uid);
}

// An Event outlives its cause, so it counts only while Pods are lacking and none has come since.
void Facts::find_failed_create_in_events() {
  const CachedEvent* cached = find_event(creators_events(), Topic::CreateRefused);
  if (cached == nullptr || live_current + held >= workload.wanted) return;
  const Stamp began = revision ? revision->created : workload.created;
  if (cached->last <= last_created || cached->last < began) return;
  failed_create =
      failed_create_from(cached->message, std::max({cached->first, began, last_created}));
  failed_create_from_events = true;
}

void Facts::sort_pods(const Revision* current) {
  std::optional<std::uint64_t> label;
  if (rules.current_pod_label != nullptr) label = rules.current_pod_label(evidence, current);
  // A Pod's owner is its revision, unless revisions are told apart by a label.
  for (const PodGroup& group : evidence.pods) {
    const bool owner_is_current = revision && group.owner == revision->uid;
    for (const Pod& pod : group.pods) sort_pod(pod, owner_is_current || label == pod.revision);
  }
}

void Facts::sort_pod(const Pod& pod, bool current) {
  revision_has_pods = revision_has_pods || current;
  if (current) last_created = std::max(last_created, pod.created);
  if (pod.ended) {
    if (current && pod.was_rejected()) rejected.push_back(&pod);
    if (pod.trouble && workload.runs_once()) awaited.push_back({&pod, AwaitedPod::Role::Other});
    return;
  }
  const bool old = !current && !has_ordinal_below(pod.name.view(), workload.partition);
  if (!current && !old) ++held;

  if (pod.terminating) {
    ++terminating;
    if (old) {
      ++terminating_old;
      last_old_deletion = std::max(last_old_deletion, pod.deletion);
    }
    if (rules.pods_have_identity || workload.recreate) {
      awaited.push_back({&pod, AwaitedPod::Role::Other});
    }
    return;
  }
  ++live;
  if (current) return sort_current_pod(pod);
  if (old) live_old.push_back(&pod);
  if (!pod.ready && rules.has_ordinals) {
    awaited.push_back({&pod, old ? AwaitedPod::Role::Old : AwaitedPod::Role::Other});
  }
}

void Facts::sort_current_pod(const Pod& pod) {
  const auto keep_latest = [&pod](const Pod*& latest, Stamp Pod::* when) {
    if (latest == nullptr ||
        std::pair(pod.*when, latest->name.view()) > std::pair(latest->*when, pod.name.view())) {
      latest = &pod;
    }
  };
  ++live_current;
  keep_latest(newest, &Pod::created);
  if (pod.trouble) awaited.push_back({&pod, AwaitedPod::Role::Current});
  if (pod.ready) {
    ++ready_current;
    keep_latest(least_steady, &Pod::steady_since);
    if (!pod.trouble) last_ready = std::max(last_ready, pod.ready_changed);
  } else if (pod.trouble->all_running_since) {
    ++health_checking;
  }
}

bool Facts::has_ordinal_below(std::string_view name, int count) const {
  if (!rules.has_ordinals || count == 0) return false;
  const char* const end = name.data() + name.size();
  std::int64_t ordinal = 0;
  const auto read = std::from_chars(name.data() + (name.rfind('-') + 1), end, ordinal);
  return read.ec == std::errc() && read.ptr == end &&
         ordinal < std::int64_t{workload.first_ordinal} + count;
}

bool Facts::has_live_old() const {
  return pods_known ? !live_old.empty() : workload.updated < workload.replicas;
}

int Facts::old_count() const {
  if (pods_known) return static_cast<int>(live_old.size()) + terminating_old;
  return std::max(0, std::max(0, workload.replicas - workload.updated) - workload.partition);
}

bool Facts::partition_reached() const {
  const int wanted = workload.wanted;
  // The counters still count a Pod that the controller has just deleted, so its successor must
  // show.
  const bool holds_pods = pods_known
                              ? held > 0 && live >= wanted && ready_current == live_current
                              : workload.partition > 0 && workload.updated < workload.replicas;
  return holds_pods && old_count() == 0 && terminating == 0 && workload.replicas == wanted &&
         workload.ready == wanted && workload.available == wanted;
}

Progress Facts::progress() const {
  return {.created = live_current,
          .ready = ready_current,
          .health_checking = health_checking,
          .old_running = static_cast<int>(live_old.size()),
          .old_terminating = terminating_old};
}

bool Facts::finished() const {
  const int wanted = workload.wanted;
  return revision_exists && workload.updated == wanted && workload.available == wanted &&
         (rules.is_finished == nullptr || rules.is_finished(workload));
}

bool Facts::deadline_exceeded() const {
  if (workload.progressing != Progressing::Exceeded) return false;
  const std::string& name = revision ? revision->name : workload.key.name;
  return !revisions_known ||
         rootward::detail::contains(*workload.deadline_message, '"' + name + '"');
}

}  // namespace rootward::rollout::detail
