// All that is cached of workloads, revisions and Pods: one model for the four kinds. Move-only
// values, which compare equal when an event changed nothing that matters.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "rootward/kube/item.hpp"
#include "rootward/rollout/custom_kind.hpp"
#include "rootward/rollout/detail/compact.hpp"
#include "rootward/rollout/detail/notes.hpp"
#include "rootward/rollout/detail/trouble.hpp"

namespace rootward::rollout::detail {

// The kinds that verdicts read. The first four are workloads.
enum class Source : std::uint8_t {
  Deployment,
  StatefulSet,
  DaemonSet,
  ReplicaSet,
  ControllerRevision,
  Pod,
  Event,
  Custom,  // an author's first kind; the others count on from here
};

inline constexpr std::array kWorkloadSources{Source::Deployment, Source::StatefulSet,
                                             Source::DaemonSet, Source::ReplicaSet};

const Kind& kind_of(Source source);
std::optional<Source> source_of(const Kind& kind);  // in any version

// The API server would not create a Pod or a ReplicaSet.
struct Refusal {
  Stamp since{};
  bool lasting = false;  // waiting will not mend it
  bool over_quota = false;
  std::string message{};

  bool operator==(const Refusal&) const = default;
};

// What a Deployment's Progressing condition says. Other kinds have none.
enum class Progressing : std::uint8_t { Missing, Moving, Available, CreateError, Exceeded, Other };

struct CustomVerdict {
  const Kind* kind = nullptr;
  Assessment assessment{};

  bool operator==(const CustomVerdict&) const = default;
};

// What a workload's annotations say in place of Limits. Each is empty if absent or unreadable.
struct OwnLimits {
  std::optional<Duration> hard{};
  std::optional<Duration> health_check{};
  std::optional<Duration> rollout{};
  std::optional<Duration> stable_for{};
  std::optional<Duration> crash_loop_grace{};
  std::string complaints{};  // about the unreadable ones, for the end of a message

  bool operator==(const OwnLimits&) const = default;
};

struct Workload {
  Uid uid{};
  Source source = Source::Deployment;
  Key key{};
  PackedLabels labels{};
  Boxed<OwnerReference> controller{};
  Stamp created{};
  bool deleting = false;
  std::int64_t generation = 0;
  Boxed<OwnLimits> own_limits{};
  int template_generation = 0;  // a DaemonSet's, which its Pods carry too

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
  Boxed<Refusal> create_error{};          // if CreateError
  Boxed<Refusal> refusal{};               // a ReplicaSet's own, or a Deployment's copy of one
  Boxed<CustomVerdict> custom{};          // of an author's kind, which sets little else

  const Kind& kind() const { return custom ? *custom->kind : kind_of(source); }
  bool operator==(const Workload&) const = default;
};

// A Deployment's ReplicaSet, or a StatefulSet's or DaemonSet's ControllerRevision.
struct Revision {
  Uid uid{};
  Name name{};
  std::int64_t number = 0;
  std::uint64_t template_digest = 0;
  std::uint64_t pod_label = 0;  // a ControllerRevision's: equals `revision` of its Pods
  Boxed<Refusal> refusal{};
  Stamp created{};

  bool operator==(const Revision&) const = default;
};

struct Pod {
  Uid uid{};
  Name name{};
  std::uint64_t revision = 0;  // the label controller-revision-hash, hashed
  Boxed<PodTrouble>
      trouble{};  // absent if it is Ready and has not just crashed, or ended blameless
  Stamp created{};
  Stamp ready_changed{};  // Ready's last transition, else the creation
  Stamp deletion{};       // the end of its grace period
  Stamp steady_since{};   // Ready, with no restart; unknown if it had run for hours before that
  int template_generation = 0;
  bool probed = false;  // a probe decides when it is Ready
  bool ready = false;
  bool terminating = false;
  bool ended = false;  // Failed or Succeeded

  bool operator==(const Pod&) const = default;
};

struct Projection {
  Source source = Source::Pod;
  Uid uid{};    // derived from the name if the object has none
  Uid owner{};  // its controller's, or the uid that an Event is filed under
  std::string ns{};
  // Nothing for what no workload owns, such as a Job's Pod. A ReplicaSet is a Revision under a
  // Deployment, and a Workload otherwise.
  std::variant<std::monostate, Workload, Revision, Pod, Note> value{};
};

// These throw Error (BadInput) for a wrongly typed field, or a kind that is no Source.
Projection project(const Item& item, bool keeps_labels = true);
Workload project_workload(const Item& item);  // also a ReplicaSet under a Deployment
Uid project_uid(const Item& item);

}  // namespace rootward::rollout::detail
