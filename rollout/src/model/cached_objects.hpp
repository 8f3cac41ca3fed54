// A projection is the little that we cache of an object. Move-only values, which compare equal when
// an update changed nothing that verdicts read.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "model/cached_event.hpp"
#include "model/pod_trouble.hpp"
#include "rootward/rollout/detail/workload.hpp"

namespace rootward::rollout::detail {

// A Deployment's ReplicaSet, or a StatefulSet's or DaemonSet's ControllerRevision.
struct Revision {
  Uid uid{};
  Name name{};
  std::int64_t number = 0;
  std::uint64_t template_digest = 0;
  std::uint64_t pod_label = 0;  // a ControllerRevision's: equals `revision` of its Pods
  Boxed<FailedCreate> failed_create{};
  Stamp created{};

  bool operator==(const Revision&) const = default;
};

struct Pod {
  Uid uid{};
  Name name{};
  std::uint64_t revision = 0;  // the label controller-revision-hash, hashed
  // Absent if it is Ready and has not just crashed, or if it ended through no fault of its own.
  Boxed<PodTrouble> trouble{};
  Stamp created{};
  Stamp ready_changed{};  // Ready's last transition, else the creation
  Stamp deletion{};       // the end of its grace period
  Stamp steady_since{};   // Ready, with no restart; unknown if it had run for hours before that
  int template_generation = 0;
  bool probed = false;  // a probe decides when it is Ready
  bool ready = false;
  bool terminating = false;
  bool ended = false;  // Failed or Succeeded

  // The kubelet ended it for a fault of its own.
  bool was_rejected() const { return ended && trouble && trouble->symptom != Symptom::None; }
  bool operator==(const Pod&) const = default;
};

struct Projection {
  const TrackedKind* type = nullptr;
  Uid uid{};    // derived from the name if the object has none
  Uid owner{};  // its controller's, or the uid that an Event is filed under
  std::string ns{};
  // Nothing for what no wanted kind owns. A ReplicaSet is a Revision under a
  // Deployment, and a Workload otherwise.
  std::variant<std::monostate, Workload, Revision, Pod, CachedEvent> value{};
};

}  // namespace rootward::rollout::detail
