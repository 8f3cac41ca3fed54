// What one Pod's status and Events show, at one instant. Pure; it points into the evidence.
#pragma once

#include <span>
#include <string_view>

#include "causes/clock.hpp"
#include "rootward/rollout/assess.hpp"
#include "rootward/rollout/detail/model.hpp"

namespace rootward::rollout::detail {

struct Symptom {
  const Pod* pod = nullptr;
  Sign sign = Sign::None;
  const ContainerTrouble* container = nullptr;
  std::string_view message{};   // why that waits
  const Note* event = nullptr;  // the most telling
  Stamp since{};                // it has held the rollout up from then
  Stamp last_failed_try{};
  Stamp next_try{};
  bool doomed = false;   // it has failed
  bool excused = false;  // it has been promised more time, so it has not stalled

  // The graver first, then by name.
  bool comes_before(const Symptom& other) const;
};

// `fault_began` is when a watcher last saw the workload's Pods free of faults.
Symptom examine(const Pod& pod, std::span<const Note> notes, const Limits& limits,
                Stamp fault_began, Clock& clock);

}  // namespace rootward::rollout::detail
