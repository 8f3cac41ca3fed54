// A workload kind of your own. You give the verdict, and it gets the same gauges and Events.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "rootward/kube/object.hpp"
#include "rootward/rollout/verdict.hpp"

namespace rootward::rollout {

struct Assessment {
  Reason reason = Reason::NotObserved;  // the phase follows from it
  Cause cause = Cause::None;            // of a timeout; a failure's is its reason
  std::string message{};                // it goes into Events, so it must hold no secret
  Replicas replicas{};
  // A new value starts a rollout, so never use one twice. Zero: the object's generation.
  std::int64_t revision = 0;

  bool operator==(const Assessment&) const = default;
};

// The verdict that an assessment of any object amounts to.
Verdict to_verdict(Kind kind, Key key, const Assessment& assessment);

struct CustomKind {
  Kind kind{};
  // Runs on a watch's thread, each time that an object changes. No clock of ours applies to it.
  std::function<Assessment(const Object&)> assess{};
};

}  // namespace rootward::rollout
