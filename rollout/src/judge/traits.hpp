// How the four workload kinds differ. Constants only.
#pragma once

#include <array>

#include "rootward/rollout/assess.hpp"
#include "rootward/rollout/detail/model.hpp"

namespace rootward::rollout::detail {

// Which revision is the current one.
enum class Current { EqualTemplate, NamedInStatus, HighestNumber, Itself };

struct Traits {
  Current current;
  std::optional<Source> revisions{};
  Duration Limits::* hard_timeout;
  // Each Pod has a place of its own: one doomed Pod is a failure, and a terminating one keeps its
  // successor out.
  bool pods_have_identity = false;
  bool has_ordinals = false;        // an unready Pod of any revision holds up the next
  bool checks_totals = true;        // finishing needs the replicas and ready counters too
  bool waits_for_drain = false;     // its counters leave terminating Pods out
  bool refusals_in_events = false;  // its status does not say that Pods are refused
};

inline constexpr std::array<Traits, kWorkloadSources.size()> kTraits{{
    {.current = Current::EqualTemplate,
     .revisions = Source::ReplicaSet,
     .hard_timeout = &Limits::deployment_timeout,
     .waits_for_drain = true},
    {.current = Current::NamedInStatus,
     .revisions = Source::ControllerRevision,
     .hard_timeout = &Limits::stateful_set_timeout,
     .pods_have_identity = true,
     .has_ordinals = true,
     .refusals_in_events = true},
    {.current = Current::HighestNumber,
     .revisions = Source::ControllerRevision,
     .hard_timeout = &Limits::daemon_set_timeout,
     .pods_have_identity = true,
     .checks_totals = false,
     .refusals_in_events = true},
    {.current = Current::Itself, .hard_timeout = &Limits::replica_set_timeout},
}};

inline bool is_workload(Source source) {
  return static_cast<std::size_t>(source) < kTraits.size();
}

inline const Traits& traits_of(Source source) {
  return kTraits.at(static_cast<std::size_t>(source));
}

}  // namespace rootward::rollout::detail
