// What the objects alone say of a rollout that no one watched from its start. Pure.
#pragma once

#include "rootward/rollout/detail/judge.hpp"

namespace rootward::rollout::detail {

struct Hindsight {
  bool active = false;  // the current revision seems never to have completed
  Stamp started{};
  Stamp completed{};
};

Hindsight look_back(const Evidence& evidence, const Judgement& judgement);

}  // namespace rootward::rollout::detail
