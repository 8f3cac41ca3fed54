// What we cache of someone else's Event. A value.
#pragma once

#include <cstdint>
#include <string>

#include "model/pod_trouble.hpp"

namespace rootward::rollout::detail {

// causes/classify_event.cpp says which Events belong to each.
enum class Topic : std::uint8_t {
  // Before the Pod has a node.
  Scheduling,
  Autoscaler,
  // Before a container starts.
  Attach,
  Mount,
  MountTimeout,
  Sandbox,
  // While one cannot start.
  Pulling,
  PullSecret,
  PullError,
  PullBackOff,
  StartError,
  // Once it has run.
  Readiness,
  Liveness,
  ProbeKill,
  Hook,
  CrashBackOff,
  // At any time.
  OtherWarning,
  CreateRefused,
  Binding,  // of a claim
  // Several of these are kept, since their number matters.
  Rejected,
  Recreated,
  // Not kept.
  Routine,
};

struct CachedEvent {
  Uid uid{};  // the Event's; for a rejection, the Pod's
  Topic topic = Topic::Routine;
  Symptom symptom = Symptom::None;
  std::uint8_t rank = 0;  // a higher one tells more
  int count = 1;
  Stamp first{};
  Stamp last{};
  std::string about{};  // the container; for a rejection, the Pod
  std::string reason{};
  std::string message{};
  std::string output{};  // of a probe or hook, so it may hold secrets

  std::string text() const { return reason + ": " + message; }
  bool operator==(const CachedEvent&) const = default;
};

}  // namespace rootward::rollout::detail
