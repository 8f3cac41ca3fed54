// What the objects alone say of a rollout that no one watched from its start. Pure.
#pragma once

#include <algorithm>

#include "judge/judge.hpp"

namespace rootward::rollout::detail {

struct InferredHistory {
  bool active = false;  // the current revision seems never to have completed
  Stamp started{};
  Stamp completed{};
};

// A workload that is made again can adopt its predecessor's revisions.
inline Stamp first_used(const CurrentRevision& revision, const Workload& workload) {
  return std::max(revision.created, workload.created);
}

InferredHistory infer_history(const Evidence& evidence, const Judgement& judgement);

}  // namespace rootward::rollout::detail
