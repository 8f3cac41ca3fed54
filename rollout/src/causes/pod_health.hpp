// What one Pod's status and Events show, at one instant. Pure; it points into the evidence.
#pragma once

#include <span>
#include <string_view>

#include "causes/clock.hpp"
#include "model/cached_objects.hpp"
#include "rootward/rollout/assess.hpp"

namespace rootward::rollout::detail {

struct PodHealth {
  const Pod* pod = nullptr;
  Symptom symptom = Symptom::None;
  const ContainerTrouble* container = nullptr;
  std::string_view message{};          // why that waits
  const CachedEvent* event = nullptr;  // the most telling
  Stamp since{};                       // it has held the rollout up from then
  Stamp last_failed_try{};
  Stamp next_try{};
  bool failed = false;        // it has failed
  bool within_grace = false;  // it has been promised more time, so it has not stalled

  // The graver first, then by name.
  bool comes_before(const PodHealth& other) const;
};

// `fault_began` is when a watcher last saw the workload's Pods free of faults.
PodHealth check_pod(const Pod& pod, std::span<const CachedEvent> events, const Limits& limits,
                    Stamp fault_began, Clock& clock);

}  // namespace rootward::rollout::detail
