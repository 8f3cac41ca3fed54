// Why a kubelet fails a whole Pod, in its own words. Pure functions.
#pragma once

#include <optional>
#include <string>

#include "rootward/kube/object.hpp"

namespace rootward::testing {

struct PodFailure {
  std::string reason{};
  std::string message{};
  std::string disruption{};  // the message of a DisruptionTarget condition, if the Pod gets one
};

// Why the Pod is not admitted to its node, if it is not.
std::optional<PodFailure> rejection_of(const Object& pod);
// The eviction that annotations::kEvict asks for. Throws Error (BadInput) for an unknown one.
std::optional<PodFailure> requested_eviction(const Object& pod);
PodFailure storage_eviction(const Object& pod);

}  // namespace rootward::testing
