// The table of what can be wrong with a Pod: for each symptom, its cause, its advice, its grace
// and its wording. The verdict, its message and the diagnosis all read it. Pure.
#pragma once

#include <string_view>

#include "model/cached_objects.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/rollout/assess.hpp"

namespace rootward::rollout::detail {

struct SymptomRow {
  Symptom symptom;
  Cause cause;
  std::string_view advice;
  Duration Limits::* grace = nullptr;  // before a container that cannot start has failed
  // Its part of the verdict's message, where the kubelet's own words are not enough. It may hold
  // {message}, {node} and {deadline}; describe.cpp fills them in.
  std::string_view wording{};
  bool retried = true;  // see Verdict::retried
};

const SymptomRow& row_of(Symptom symptom);

inline bool cannot_start(Symptom symptom) {
  const Cause cause = row_of(symptom).cause;
  return cause == Cause::InvalidImage || cause == Cause::ImagePullFailed ||
         cause == Cause::BadContainerConfig;
}
inline bool is_pull(Symptom symptom) {
  return row_of(symptom).cause == Cause::ImagePullFailed;
}
inline bool is_crash(Symptom symptom) {
  return row_of(symptom).cause == Cause::CrashLooping;
}
// Whether it keeps a Pod from running at all.
inline bool prevents_start(Symptom symptom) {
  return cannot_start(symptom) ||
         (symptom >= Symptom::Unschedulable && symptom <= Symptom::NodeSilent &&
          symptom != Symptom::Terminating && symptom != Symptom::InitRunning);
}
// Whether it is more than a step on the way to Ready.
inline bool is_fault(Symptom symptom) {
  return symptom <= Symptom::Unschedulable ||
         (symptom >= Symptom::NodeLost && symptom <= Symptom::SandboxError);
}

// Registries and webhooks capitalise as they please. `phrase` is in lower case.
inline bool mentions(std::string_view message, std::string_view phrase) {
  return rootward::detail::contains(rootward::detail::lowercase(message), phrase);
}

// As much of a message as is worth caching. Draw conclusions from the whole one first.
inline std::string shortened(std::string_view message) {
  return truncated(message, 512);
}

// These read the kubelet's and the API server's words.
Symptom symptom_of_waiting(std::string_view reason, std::string_view message);
Symptom symptom_of_pull(std::string_view message);
// None unless the kubelet ended the Pod for a fault of its own.
Symptom symptom_of_ending(std::string_view reason, std::string_view message);
FailedCreate failed_create_from(std::string_view message, Stamp since);

inline Symptom symptom_of(const FailedCreate& failed_create) {
  return failed_create.over_quota ? Symptom::OverQuota : Symptom::CreateRefused;
}

}  // namespace rootward::rollout::detail
