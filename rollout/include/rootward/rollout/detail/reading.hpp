// What an object says of itself, for every kind but the workloads. A value.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "rootward/rollout/detail/compact_types.hpp"
#include "rootward/rollout/verdict.hpp"

namespace rootward::rollout::detail {

struct Pod;

struct Reading {
  Reason reason = Reason::NotObserved;  // the phase follows from it
  std::string message{};
  std::string advice{};  // shown once it has failed or timed out, or is not understood

  // For a ReportedFailure that often passes: the reason is Retrying until `grace` has run from
  // `since`, or from the object's creation if that is unknown. Likewise, NotUnderstood is NotReady.
  Stamp since{};
  Duration grace{};
  bool retried = true;  // see Verdict::retried

  bool has_status = true;  // if not, its kind says whether one is to be expected
  Stamp spec_changed{};    // if set, the status may still be about the spec before that
  Replicas replicas{};
  std::int64_t revision = 1;
  Cause cause = Cause::None;  // of a timeout that an author's function reports

  // For a Job or a Pod.
  bool runs_once = false;  // and does not serve for ever
  Stamp ended{};
  std::shared_ptr<const Pod> pod{};

  // How its Events may correct this.
  bool events_may_fail = false;
  bool may_await_consumer = false;

  bool operator==(const Reading&) const = default;
};

}  // namespace rootward::rollout::detail
