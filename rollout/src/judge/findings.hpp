// Groups a verdict's culprits by cause, and says what to do about each. Pure.
#pragma once

#include <vector>

#include "judge/messages.hpp"

namespace rootward::rollout::detail {

std::vector<FindingData> find_causes(const Ruling& ruling, const Facts& facts);

}  // namespace rootward::rollout::detail
