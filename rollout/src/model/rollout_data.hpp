// What a Rollout holds. Values.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "rootward/rollout/detail/compact_types.hpp"
#include "rootward/rollout/rollout.hpp"

namespace rootward::rollout::detail {

// Which revision is rolling out, and how far it has come.
struct RevisionState {
  std::uint64_t template_digest = 0;
  std::int64_t revision = 0;
  std::uint32_t generation = 0;  // at which its template was first seen
  Stamp started{};
  Stamp completed{};
  std::uint16_t sequence = 0;
  bool active = false;
  bool rollback = false;
  bool refused = false;     // its ReplicaSet cannot be created, so the next may get its number
  bool unnumbered = false;  // the template changed, and the controller has yet to answer
  bool failed_after_completion = false;  // it failed soon after it had completed

  bool operator==(const RevisionState&) const = default;
};

using Owners = std::shared_ptr<const std::vector<OwnerReference>>;

struct RolloutData {
  Uid uid;
  Verdict verdict;
  Owners owners;  // null if it has none
  RevisionState state;
  Stamp last_progress;
  std::int64_t generation;
};

struct Ending {
  Outcome outcome = Outcome::Complete;
  std::optional<Duration> duration{};
};

}  // namespace rootward::rollout::detail
