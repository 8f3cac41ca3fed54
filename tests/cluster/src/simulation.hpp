// Plays the containers of images.hpp, with no I/O. Each function returns when the container will
// next change by itself.
#pragma once

#include <optional>

#include "container.hpp"

namespace rootward::testing {

// Pulls the image and creates the container. Empty once nothing keeps it from starting.
std::optional<Time> simulate_creation(Container& container, const Object& pod, Time now);
// Creates, runs, probes and restarts it. `first` says that no container comes before it.
Time simulate(Container& container, const Object& pod, const Json& spec, Time now, bool first);
Time simulate_stopping(Container& container, const Object& pod, Time now);

}  // namespace rootward::testing
