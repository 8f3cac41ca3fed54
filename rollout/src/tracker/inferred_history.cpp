#include "tracker/inferred_history.hpp"

#include <algorithm>

#include "causes/crash_loop.hpp"

namespace rootward::rollout::detail {
namespace {

using namespace std::chrono_literals;

// A rollout makes each Pod soon after the last one's success. One made after a longer gap is a
// replacement, or comes from scaling.
constexpr auto kLongestGap = 5min;
constexpr auto kFirstReport = 1min;  // from a Pod's creation to its first status

// Oldest first. Older revisions' Pods can only be among them while the rollout is plainly active.
std::vector<const Pod*> live_pods_since(const Evidence& evidence, Stamp since) {
  std::vector<const Pod*> pods;
  for (const PodGroup& group : evidence.pods) {
    for (const Pod& pod : group.pods) {
      if (!pod.ended && !pod.terminating && pod.created >= since) pods.push_back(&pod);
    }
  }
  std::sort(pods.begin(), pods.end(),
            [](const Pod* left, const Pod* right) { return left->created < right->created; });
  return pods;
}

// A crashing container with no probe is Ready for a moment on each start, which is no success.
bool never_worked(const Pod& pod, bool crashing) {
  if (!pod.trouble) return false;
  int runs = 0;
  for (const ContainerTrouble& container : pod.trouble->containers) {
    if (container.last_run && container.last_run->length() >= kLongestGap) return false;
    runs = std::max(runs, container.ended_runs);
  }
  const auto last_change = pod.ready_changed.time() - pod.created.time();
  return (!pod.ready || crashing) && last_change <= kFirstReport + longest_time_for(runs);
}

// Whether the Pods form one unbroken run from `started` to a Pod that is missing or never worked.
bool still_on_first_pass(const Evidence& evidence, const Judgement& judgement, Stamp started) {
  Time reached = started.time();
  const std::vector<const Pod*> pods = live_pods_since(evidence, started);
  for (const Pod* pod : pods) {
    if (pod->created.time() > reached + kLongestGap) return false;
    if (never_worked(*pod, judgement.crashing)) return true;
    reached = std::max(reached, pod->ready_changed.time());
  }
  const Workload& workload = *evidence.workload;
  const bool short_of_pods = static_cast<int>(pods.size()) < workload.wanted;
  const bool warming_up =
      workload.available < workload.ready || judgement.reason == Reason::Stabilizing;
  return (short_of_pods || warming_up) && (pods.empty() || workload.generation == 1 || warming_up);
}

// A reused revision is older than its rollout, which began after the last revision was made.
Stamp start_of(const Evidence& evidence, const Judgement& judgement) {
  if (!judgement.revision) return {};
  if (judgement.revision->newest) return first_used(*judgement.revision, *evidence.workload);
  Stamp last_made;
  for (const Revision& revision : evidence.revisions)
    last_made = std::max(last_made, revision.created);
  Stamp first;
  for (const PodGroup& group : evidence.pods) {
    for (const Pod& pod : group.pods) {
      if (pod.created >= last_made && (!first || pod.created < first) &&
          judgement.revision->id().has(pod, group.owner)) {
        first = pod.created;
      }
    }
  }
  return first;
}

bool seems_active(const Evidence& evidence, const Judgement& judgement, Stamp started) {
  const Workload& workload = *evidence.workload;
  if (judgement.phase == Phase::Complete) return false;
  const std::optional<RolloutRules>& rules = workload.type->rules;
  if (!rules || workload.runs_once() || judgement.old_pods ||
      (!workload.observed && workload.generation <= 1))
    return true;

  const auto on_first_pass = [&] {
    return started && !evidence.pods_missing && still_on_first_pass(evidence, judgement, started);
  };
  // A controller takes one instant of Ready for success.
  const bool may_look_complete = judgement.reason == Reason::Stabilizing ||
                                 judgement.cause == Cause::CrashLooping ||
                                 judgement.cause == Cause::PodsRejected;
  if (may_look_complete && on_first_pass()) return true;

  // Where a controller keeps its own record of completion, believe it.
  if (rules->status_shows_active != nullptr) {
    if (const auto active = rules->status_shows_active(evidence, judgement)) return *active;
  }
  return on_first_pass();
}

}  // namespace

InferredHistory infer_history(const Evidence& evidence, const Judgement& judgement) {
  InferredHistory seen{.started = start_of(evidence, judgement)};
  seen.active = seems_active(evidence, judgement, seen.started);
  const Workload& workload = *evidence.workload;
  if (seen.active) return seen;
  if (reported_complete(workload, judgement) && workload.progressing_updated >= seen.started) {
    seen.completed = workload.progressing_updated;
  } else if (judgement.phase == Phase::Complete && judgement.last_progress) {
    seen.completed = std::max(Stamp(*judgement.last_progress), seen.started);
  }
  return seen;
}

}  // namespace rootward::rollout::detail
