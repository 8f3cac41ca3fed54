// The one function that turns evidence into a verdict, for every kind. Pure.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rootward/rollout/assess.hpp"
#include "rootward/rollout/detail/model.hpp"

namespace rootward::rollout::detail {

// What the source could not tell, such as a list that was refused.
struct Gaps {
  bool pods = false;
  bool replica_sets = false;
  bool controller_revisions = false;

  bool operator==(const Gaps&) const = default;
};

struct PodGroup {
  Uid owner{};  // the workload, or one of a Deployment's ReplicaSets
  std::span<const Pod> pods{};
};

// A view of a workload and what it owns, in any order.
struct Evidence {
  Source source = Source::Deployment;
  const Workload* workload = nullptr;  // null if absent
  std::span<const Revision> revisions{};
  std::vector<PodGroup> pods{};
  Gaps gaps{};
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
  bool has_run = false;    // so there is a log
  bool restarted = false;  // the telling log is the previous run's
  std::string latest_event{};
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
  std::vector<std::string> culprits{};
  Replicas replicas{};
  Progress progress{};
  std::vector<FindingData> findings{};
  bool ignores_annotation = false;    // the message says which, and why
  std::optional<Time> valid_until{};  // always after `now`

  // Empty while its object is absent or unknown; Workload::template_digest changes sooner.
  // A ReplicaSet is its own.
  std::optional<CurrentRevision> revision{};
  bool old_pods = false;   // some Pod is outside the current revision, held or not
  bool pod_fault = false;  // a current Pod shows a fault, even one that is still within its grace
  // The latest of the revision's creation, its live Pods' creation or becoming Ready, and the
  // Deployment controller's last report of progress.
  std::optional<Time> last_progress{};

  bool operator==(const Judgement&) const = default;
};

// For when there are no Pods to count.
Progress progress_from(const Replicas& replicas);

// Takes time in proportion to the workload's own Pods and revisions. `counters_rose` is when a
// watcher last saw the status count progress, which stands in for Pods that cannot be read.
Judgement judge(const Evidence& evidence, Time now, const AssessOptions& options,
                std::optional<Time> counters_rose = {});

}  // namespace rootward::rollout::detail
