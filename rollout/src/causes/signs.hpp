// The table of what can be wrong with a Pod: for each sign, its cause, its grace and its advice.
// Pure.
#pragma once

#include <string_view>

#include "rootward/rollout/assess.hpp"
#include "rootward/rollout/detail/model.hpp"

namespace rootward::rollout::detail {

struct Meaning {
  Sign sign;
  Cause cause;
  std::string_view advice;
  Duration Limits::* grace = nullptr;  // before a container that cannot start has failed
  bool retried = true;                 // see Verdict::retried
};

const Meaning& meaning_of(Sign sign);

inline bool cannot_start(Sign sign) {
  return sign <= Sign::NodeHookError;
}
inline bool is_pull(Sign sign) {
  return meaning_of(sign).cause == Cause::ImagePullFailed;
}
inline bool is_crash(Sign sign) {
  return meaning_of(sign).cause == Cause::CrashLooping;
}
inline bool is_rejection(Sign sign) {
  return meaning_of(sign).cause == Cause::PodsRejected;
}
// Whether it is more than a step on the way to Ready.
inline bool is_fault(Sign sign) {
  return sign <= Sign::Unschedulable || (sign >= Sign::NodeLost && sign <= Sign::SandboxError);
}

// These read the kubelet's and the API server's words.
Sign sign_of_waiting(std::string_view reason, std::string_view message);
Sign sign_of_pull(std::string_view message);
// None unless the kubelet ended the Pod for a fault of its own.
Sign sign_of_ending(std::string_view reason, std::string_view message);
Refusal refusal_from(std::string_view message, Stamp since);

}  // namespace rootward::rollout::detail
