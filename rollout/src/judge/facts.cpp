#include "judge/facts.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <tuple>

#include "causes/events.hpp"
#include "causes/signs.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::rollout::detail {
namespace {

// `kubectl get all` saves a DaemonSet's Pods without its ControllerRevisions. A Pod made from this
// very template then shows the current label. After a rollback there may be none, but the updated
// count still shows which Pods were kept.
std::optional<std::uint64_t> infer_pod_label(const Evidence& evidence) {
  struct Cohort {
    int live = 0;
    int generation = 0;
  };
  std::map<std::uint64_t, Cohort> cohorts;
  for (const PodGroup& group : evidence.pods) {
    for (const Pod& pod : group.pods) {
      Cohort& cohort = cohorts[pod.revision];
      cohort.live += pod.ended || pod.terminating ? 0 : 1;
      cohort.generation = std::max(cohort.generation, pod.template_generation);
    }
  }
  const Workload& workload = *evidence.workload;
  for (const auto& [label, cohort] : cohorts) {
    if (cohort.generation != 0 && cohort.generation == workload.template_generation) return label;
  }
  if (workload.updated == 0 || cohorts.empty()) return {};
  const auto distance = [&](const Cohort& cohort) {
    return std::pair(std::abs(cohort.live - workload.updated), cohort.generation);
  };
  return std::min_element(
             cohorts.begin(), cohorts.end(),
             [&](const auto& a, const auto& b) { return distance(a.second) < distance(b.second); })
      ->first;
}

// Servers of two versions can spell one template differently, so while a control plane is upgraded
// no digest may match. The controller's word then stands, if it is about every Pod of this spec.
const Revision* completed_replica_set(const Workload& workload, std::span<const Revision> all) {
  if (workload.progressing != Progressing::Available || !workload.observed ||
      workload.updated == 0 || workload.updated != workload.replicas) {
    return nullptr;
  }
  const auto named = std::find_if(all.begin(), all.end(), [&](const Revision& revision) {
    return rootward::detail::stable_hash(revision.name.view()) == workload.current_revision;
  });
  return named != all.end() ? &*named : nullptr;
}

CurrentRevision describe(const Revision& current, std::span<const Revision> all) {
  const auto newer = [&](const Revision& other) { return other.created > current.created; };
  return {.uid = current.uid,
          .name = std::string(current.name.view()),
          .number = current.number,
          .created = current.created,
          .pod_label = current.pod_label,
          .newest = std::none_of(all.begin(), all.end(), newer)};
}

std::optional<Refusal> copy_of(const Boxed<Refusal>& refusal) {
  return refusal ? std::optional(*refusal) : std::nullopt;
}

}  // namespace

Facts::Facts(const Evidence& given)
    : evidence(given), workload(*given.workload), traits(traits_of(workload.source)) {
  const Gaps& gaps = evidence.gaps;
  const bool has_replica_sets = traits.revisions == Source::ReplicaSet;
  revisions_known =
      !traits.revisions || !(has_replica_sets ? gaps.replica_sets : gaps.controller_revisions);
  // Only its ReplicaSets lead from a Deployment to its Pods.
  pods_known = !gaps.pods && (revisions_known || !has_replica_sets || workload.replicas == 0);

  const Revision* current = revisions_known ? find_revision(evidence.revisions) : nullptr;
  if (current != nullptr) {
    revision = describe(*current, evidence.revisions);
    refusal = copy_of(current->refusal);
  } else if (traits.current == Current::Itself) {
    revision = {.uid = workload.uid, .name = workload.key.name, .created = workload.created};
    refusal = copy_of(workload.refusal);
  } else if (has_replica_sets) {
    replica_set_refused = workload.progressing == Progressing::CreateError;
    revision_exists = !revisions_known && !replica_set_refused;
    // Where the ReplicaSet is only assumed, the Deployment's copy of its condition stands in.
    refusal = copy_of(revision_exists ? workload.refusal : workload.create_error);
  }
  if (pods_known && (revisions_known || !has_replica_sets)) sort_pods(current);
  if (pods_known && traits.refusals_in_events) find_refusal_in_events();
}

std::span<const Note> Facts::notes_about(const Uid& subject) const {
  if (evidence.notes == nullptr) return {};
  return evidence.notes->about(subject, workload.key.ns);
}

std::span<const Note> Facts::creators_notes() const {
  return notes_about(traits.revisions == Source::ReplicaSet && revision ? revision->uid
                                                                        : workload.uid);
}

// An Event outlives its cause, so it counts only while Pods are lacking and none has come since.
void Facts::find_refusal_in_events() {
  const Note* note = find_note(creators_notes(), Topic::CreateRefused);
  if (note == nullptr || live_current + held >= workload.wanted) return;
  const Stamp began = revision ? revision->created : workload.created;
  if (note->last <= last_created || note->last < began) return;
  refusal = refusal_from(note->message, std::max({note->first, began, last_created}));
  refusal_from_events = true;
}

const Revision* Facts::find_revision(std::span<const Revision> revisions) const {
  const bool by_number = traits.current == Current::HighestNumber;
  const auto preferred = [&](const Revision& a, const Revision& b) {
    if (by_number && a.number != b.number) return a.number > b.number;
    return std::tuple(a.created, a.name.view(), a.uid) <
           std::tuple(b.created, b.name.view(), b.uid);
  };
  const Revision* best = nullptr;
  for (const Revision& candidate : revisions) {
    const bool fits = by_number || (traits.current == Current::EqualTemplate
                                        ? candidate.template_digest == workload.template_digest
                                        : candidate.pod_label == workload.update_revision);
    if (fits && (best == nullptr || preferred(candidate, *best))) best = &candidate;
  }
  return best != nullptr ? best : completed_replica_set(workload, revisions);
}

void Facts::sort_pods(const Revision* current) {
  std::optional<std::uint64_t> label;
  if (traits.current == Current::NamedInStatus) label = workload.update_revision;
  if (traits.current == Current::HighestNumber) {
    label = current != nullptr ? current->pod_label : infer_pod_label(evidence);
  }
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
    if (current && pod.trouble) rejected.push_back(&pod);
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
    if (traits.pods_have_identity || workload.recreate) {
      holdups.push_back({&pod, Holdup::Role::Other});
    }
    return;
  }
  ++live;
  if (current) return sort_current_pod(pod);
  if (old) live_old.push_back(&pod);
  if (!pod.ready && traits.has_ordinals) {
    holdups.push_back({&pod, old ? Holdup::Role::Old : Holdup::Role::Other});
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
  if (pod.trouble) holdups.push_back({&pod, Holdup::Role::Current});
  if (pod.ready) {
    ++ready_current;
    keep_latest(least_steady, &Pod::steady_since);
    if (!pod.trouble) last_ready = std::max(last_ready, pod.ready_changed);
  } else if (pod.trouble->all_running_since) {
    ++health_checking;
  }
}

bool Facts::has_ordinal_below(std::string_view name, int count) const {
  if (!traits.has_ordinals || count == 0) return false;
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
  const bool holds_pods =
      pods_known ? held > 0 : workload.partition > 0 && workload.updated < workload.replicas;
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
  if (!revision_exists || workload.updated != wanted || workload.available != wanted) return false;
  if (traits.checks_totals && (workload.replicas != wanted || workload.ready != wanted)) {
    return false;
  }
  // Under OnDelete, the controller never moves currentRevision on.
  return traits.current != Current::NamedInStatus || workload.on_delete ||
         (workload.current == wanted && workload.current_revision == workload.update_revision);
}

bool Facts::deadline_exceeded() const {
  if (workload.progressing != Progressing::Exceeded) return false;
  const std::string& name = revision ? revision->name : workload.key.name;
  return !revisions_known ||
         rootward::detail::contains(*workload.deadline_message, '"' + name + '"');
}

}  // namespace rootward::rollout::detail
