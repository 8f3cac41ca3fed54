// Turning evidence into a judgement: a verdict, and what a tracker needs beside it. Pure.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "index/event_cache.hpp"
#include "model/tracked_kind.hpp"

namespace rootward::rollout::detail {

struct PodGroup {
  Uid owner{};  // the workload, or one of a Deployment's ReplicaSets
  std::span<const Pod> pods{};
};

// A view of a workload and what it owns, in any order.
struct Evidence {
  const TrackedKind* type = nullptr;
  const Workload* workload = nullptr;  // null if absent
  std::span<const Revision> revisions{};
  std::vector<PodGroup> pods{};
  bool pods_missing = false;  // they could not be read
  bool revisions_missing = false;
  const EventCache* events = nullptr;
  std::vector<Verdict> beneath{};  // for an owner of workloads
};

// What only a watcher knows, besides AssessOptions.
struct Observed {
  // When the status last counted progress, which stands in for Pods that cannot be read.
  std::optional<Time> counters_rose{};
  Stamp starting{};             // when a container was last inside its startup probe's budget
  Stamp fault_began{};          // when the Pods were last free of faults
  std::uint64_t last_good = 0;  // the low half of the uid of the last revision that completed
  Stamp unfinished{};           // when the counters last fell short
};

// What tells a revision's Pods from the others.
struct RevisionId {
  Uid uid{};
  std::uint64_t pod_label = 0;

  // `owner` is the Pod's controller.
  bool has(const Pod& pod, const Uid& owner) const {
    return owner == uid || (pod_label != 0 && pod_label == pod.revision);
  }
};

struct CurrentRevision {
  Uid uid{};
  std::string name{};
  std::int64_t number = 0;
  Stamp created{};
  std::uint64_t pod_label = 0;
  bool newest = true;  // false after a rollback

  RevisionId id() const { return {uid, pod_label}; }
  bool operator==(const CurrentRevision&) const = default;
};

// Finding's fields, and what diagnose() needs besides.
struct FindingData {
  std::vector<std::string> pods{};
  std::string example_uid{};
  std::string container{};
  bool init_container = false;
  std::string state{};
  std::optional<int> exit_code{};
  std::string summary{};
  std::string advice{};
  std::string log_command{};  // empty unless it has run
  bool restarted = false;     // the telling log is the previous run's
  std::string latest_event{};
  std::string termination_message{};
  std::string probe_output{};
  std::vector<std::string> log{};
  std::vector<std::string> missing{};

  bool operator==(const FindingData&) const = default;
};

// Verdict's fields, and what a tracker needs besides.
struct Judgement {
  Phase phase = Phase::Progressing;
  Reason reason = Reason::NotFound;
  Cause cause = Cause::None;
  std::string message{};
  std::string expiry{};  // of a timeout: which clock ran out
  std::string event{};
  std::vector<std::string> culprits{};
  Replicas replicas{};
  Progress progress{};
  std::vector<FindingData> findings{};
  bool retried = false;
  Stamp last_failed_try{};
  Stamp next_try{};
  bool ignores_annotation = false;    // the message says which, and why
  std::optional<Time> valid_until{};  // always after `now`
  std::string because{};
  bool silent = false;
  bool skipped = false;
  bool authors_words = false;  // the message quotes no Pod
  Stamp ended{};
  std::vector<Judgement> alone{};  // at most one: what this was before its workloads changed it

  // Empty while its object is absent or unknown; Workload::template_digest changes sooner.
  // A ReplicaSet is its own.
  std::optional<CurrentRevision> revision{};
  bool old_pods = false;   // some Pod is outside the current revision, held or not
  bool pod_fault = false;  // a current Pod, or the status, shows a fault, even one within its grace
  bool crashing = false;   // that fault is a crash or an eviction
  bool starting = false;   // a container is inside its startup probe's budget
  // The latest of the revision's creation, its live Pods' creation or becoming Ready, and the
  // Deployment controller's last report of progress.
  std::optional<Time> last_progress{};

  bool operator==(const Judgement&) const = default;
};

// For when there are no Pods to count.
Progress progress_from(const Replicas& replicas);

// How every kind that has RolloutRules is judged. It takes time in proportion to the workload's own
// Pods and revisions.
Judgement judge_by_pods(const Evidence& evidence, Time now, const AssessOptions& options,
                        const Observed& observed);

// How every kind that has a Reading and no rules is judged.
Judgement judge_by_status(const Evidence& evidence, Time now, const AssessOptions& options,
                          const Observed& observed);
// The same, for a kind that first corrects its reading from other evidence.
Judgement judge_reading(Reading reading, const Evidence& evidence, Time now,
                        const AssessOptions& options, const Observed& observed);
Judgement with_workloads(Judgement own, std::span<const Verdict> beneath);

inline Judgement judge(const Evidence& evidence, Time now, const AssessOptions& options,
                       const Observed& observed = {}) {
  Judgement judgement = evidence.type->judge(evidence, now, options, observed);
  judgement.skipped = evidence.workload != nullptr && evidence.workload->skipped;
  return judgement;
}

// Whether its Progressing condition says that the current revision has completed.
bool reported_complete(const Workload& workload, const Judgement& judgement);

// The number that the current revision has, or is about to get; 0 if unknown.
std::int64_t revision_number(const Evidence& evidence, const Judgement& judgement);

}  // namespace rootward::rollout::detail
