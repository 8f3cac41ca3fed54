// What we say of a rollout: whether it is done, moving or stuck, and why.
// docs/reference/verdicts.md has the rules. Immutable values. Each enum will grow: give a switch
// over one a default.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rootward/kube/kind.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::rollout {

namespace detail {
struct Access;
}

// The short answer. Failed means that a fault is known; TimedOut, that a limit ran out. Paused and
// Manual wait for a person: to resume or lower a partition, or to delete Pods under OnDelete.
// Unknown is for a status that no rule can read.
enum class Phase { Progressing, Complete, Failed, TimedOut, Paused, Manual, Terminating, Unknown };

// Why a rollout is in its phase. Each reason belongs to one phase.
enum class Reason {
  // Progressing
  NotFound,
  NotObserved,
  CreateBlocked,
  BlockedByOldPod,
  Updating,
  OldPodsTerminating,
  Scaling,
  PodsNotReady,
  // Complete
  RolledOut,
  NoPodsWanted,
  // Failed
  InvalidImage,
  ImagePullFailed,
  BadContainerConfig,
  CrashLooping,
  CreateRejected,
  // TimedOut
  ProgressDeadlineExceeded,
  HardTimeout,
  HealthCheckTimeout,
  RolloutTimeout,
  // Paused
  DeploymentPaused,
  PartitionReached,
  // Manual
  OnDelete,
  // Terminating
  Deleting,

  // Progressing
  Stabilizing,
  // Failed
  PodsRejected,
  // Failed, and only from a watch: what became of the revision that it followed
  RolledBack,
  Superseded,
  ScaledToZero,
  Deleted,

  // Of kinds other than the workloads. Progressing:
  Running,
  NotReady,
  Retrying,
  // Complete
  Exists,
  Ready,
  Succeeded,
  WaitingForConsumer,
  // Failed
  JobFailed,
  PodFailed,
  ReportedFailure,
  // Paused
  Suspended,
  // Unknown
  NotUnderstood,
};

// A timeout's reason names a clock; its cause says what was in the way, which may be a failure of
// only some Pods. A failure's cause is its reason.
enum class Cause {
  None,
  // Failed
  InvalidImage,
  ImagePullFailed,
  BadContainerConfig,
  CrashLooping,
  CreateRejected,
  // TimedOut
  QuotaExceeded,
  CreateRefused,
  BlockedByOldPod,
  Unschedulable,
  StuckTerminating,
  NotStarted,
  NotReady,
  NoPodsCreated,
  Unknown,

  SchedulingGated,
  ReadinessGate,
  NodeLost,
  // Failed
  PodsRejected,
  RolledBack,
  Superseded,
  ScaledToZero,
  Deleted,
  JobFailed,
  PodFailed,
  ReportedFailure,
};

std::string_view to_string(Phase phase);    // "timed_out"
std::string_view to_string(Reason reason);  // "HardTimeout"
std::string_view to_string(Cause cause);    // "Unschedulable"; empty for None

// The workload's own counters, from its spec and status.
struct Replicas {
  int desired = 0;
  int updated = 0;
  int ready = 0;
  int available = 0;
  int old = 0;  // running or terminating; not those that a partition holds back

  bool operator==(const Replicas&) const = default;
};

// How far the Pods themselves have come. Without them, it is read from the counters.
struct Progress {
  int created = 0;          // Pods of the current revision
  int ready = 0;            // of those
  int health_checking = 0;  // of those: every container runs, but the Pod is not Ready yet
  int old_running = 0;
  int old_terminating = 0;

  bool operator==(const Progress&) const = default;
};

class Verdict {
 public:
  // The kind, namespace and name of the workload that it is about.
  const Kind& kind() const;
  const Key& key() const { return key_; }
  std::int64_t revision() const { return revision_; }  // as `kubectl rollout history`; 0 if unknown

  Phase phase() const;
  Reason reason() const;
  Cause cause() const;
  // For people; its wording may change. It quotes the cluster, so show it through printable().
  const std::string& message() const;
  // The names of the Pods that are at fault, sorted.
  const std::vector<std::string>& culprits() const&;
  std::vector<std::string> culprits() const&& { return culprits(); }
  const Replicas& replicas() const;
  const Progress& progress() const;

  // The Event that best explains what is in the way, as "Reason: message", without what a probe or
  // hook printed. Empty if there is none.
  const std::string& event() const;

  // Kubernetes keeps trying what failed, so a change outside the workload can fix it: a
  // ServiceAccount that is created, an image that is pushed.
  bool retried() const;
  // By the cluster's clock. Each is empty if unknown.
  std::optional<Time> last_failed_try() const;
  std::optional<Time> next_try() const;

  // For an owner whose verdict follows that on a workload beneath it: "StatefulSet/orders".
  const std::string& because() const;
  // Its own status says nothing that a rule can read, or it has none.
  bool silent() const;
  std::optional<Time> ended() const;  // of a Job or a Pod that has finished
  bool asks_to_be_skipped() const;    // by the annotation rootward.io/skip

  // While the objects stay as they are, the verdict holds until this instant. Empty: for good.
  std::optional<Time> valid_until() const;

 private:
  friend struct detail::Access;
  struct Data;
  Verdict(Key key, std::int64_t revision, std::shared_ptr<const Data> data)
      : key_(std::move(key)), revision_(revision), data_(std::move(data)) {}

  Key key_;
  std::int64_t revision_;
  std::shared_ptr<const Data> data_;
};

}  // namespace rootward::rollout
