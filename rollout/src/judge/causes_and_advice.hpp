// Groups a verdict's culprits by cause, and says what to do about each. Pure.
#pragma once

#include <vector>

#include "judge/rules.hpp"

namespace rootward::rollout::detail {

// `last_good` is as in Observed.
std::vector<FindingData> find_causes(const Ruling& ruling, const Facts& facts,
                                     const Blockers& blockers, std::uint64_t last_good);

}  // namespace rootward::rollout::detail
