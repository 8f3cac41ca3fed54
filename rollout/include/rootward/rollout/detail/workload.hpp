// What we cache of a workload of any kind. The guard reads the objects of a review into it too.
// Move-only values, which compare equal when an update changed nothing that verdicts read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rootward/kube/item.hpp"
#include "rootward/rollout/custom_kind.hpp"
#include "rootward/rollout/detail/reading.hpp"

namespace rootward::rollout::detail {

struct TrackedKind;

// The API server would not create a Pod or a ReplicaSet.
struct FailedCreate {
  Stamp since{};
  bool lasting = false;  // waiting will not fix it
  bool over_quota = false;
  std::string message{};

  bool operator==(const FailedCreate&) const = default;
};

// What a Deployment's Progressing condition says. Other kinds have none.
enum class Progressing : std::uint8_t { Missing, Moving, Available, CreateError, Exceeded, Other };

// What a workload's annotations say in place of Limits. Each is empty if absent or unreadable.
struct AnnotatedLimits {
  std::optional<Duration> hard{};
  std::optional<Duration> health_check{};
  std::optional<Duration> rollout{};
  std::optional<Duration> stable_for{};
  std::optional<Duration> crash_loop_grace{};
  std::string warnings{};  // about the unreadable ones, for the end of a message

  bool operator==(const AnnotatedLimits&) const = default;
};

struct Workload {
  Uid uid{};
  const TrackedKind* type = nullptr;
  Key key{};
  PackedLabels labels{};
  Boxed<OwnerReference> controller{};
  Stamp created{};
  bool deleting = false;
  bool skipped = false;  // by its annotation
  bool gone = false;     // deleted, and kept only for a last verdict
  std::int64_t generation = 0;
  Boxed<AnnotatedLimits> annotated_limits{};
  int template_generation = 0;  // a DaemonSet's, which its Pods carry too

  std::uint32_t template_since = 0;  // the generation at which the index first saw this template
  std::uint64_t template_digest = 0;
  int wanted = 0;
  int min_ready_seconds = 0;
  int progress_deadline_seconds = 0;
  int partition = 0;
  int first_ordinal = 0;
  bool paused = false;
  bool recreate = false;
  bool on_delete = false;
  bool parallel = false;

  bool applied = true;    // false for a manifest
  bool observed = false;  // the status is about this generation
  int replicas = 0;
  int updated = 0;
  int ready = 0;
  int available = 0;
  int current = 0;                     // a StatefulSet's currentReplicas
  std::uint64_t current_revision = 0;  // the last to complete, as its controller names it; hashed
  std::uint64_t update_revision = 0;   // a StatefulSet's
  Progressing progressing = Progressing::Missing;
  Stamp progressing_updated{};            // its lastUpdateTime
  Boxed<std::string> deadline_message{};  // if Exceeded
  Boxed<FailedCreate> create_error{};     // if CreateError
  Boxed<FailedCreate> failed_create{};    // a ReplicaSet's own, or a Deployment's copy of one
  Boxed<Reading> reading{};               // of any other kind, which sets little else

  const Kind& kind() const;
  bool runs_once() const { return reading && reading->runs_once; }
  bool operator==(const Workload&) const = default;
};

// Reads an object of a built-in workload kind. Throws Error (BadInput) for another kind, or for a
// wrongly typed field.
Workload project_workload(const Item& item);

// Whether its kind has spec.replicas and a scale subresource.
bool is_scalable(const Workload& workload);
// Whether its kind replaces Pods when the template changes. A ReplicaSet does not.
bool replaces_pods(const Workload& workload);

// The sorted plural names of the built-in workload kinds that are scalable, or of those that are
// not.
std::vector<std::string> workload_resources(bool scalable);

}  // namespace rootward::rollout::detail
