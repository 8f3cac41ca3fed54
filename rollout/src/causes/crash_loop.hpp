// Whether a container that has exited is past it, still in doubt, or in a crash loop. Pure.
#pragma once

#include "causes/clock.hpp"
#include "model/cached_objects.hpp"
#include "rootward/rollout/assess.hpp"

namespace rootward::rollout::detail {

// For so many short runs, with the kubelet's longest back-off after each.
Duration longest_time_for(int runs);
// How long a run must last to have clearly outlasted one of `length`.
Duration time_to_outlast(Duration length);

struct Crashes {
  enum class State { Over, Recent, WithinGrace, Looping };

  State state = State::Over;
  Stamp since{};  // when they began, as far as a status shows
};

// The container has a last run.
Crashes crashes_of(const ContainerTrouble& container, const Pod& pod, const Limits& limits,
                   Clock& clock);

}  // namespace rootward::rollout::detail
