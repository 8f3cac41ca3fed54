// The words of a verdict. They read no clock, so that a verdict changes only when a rule does. Pure
// functions.
#pragma once

#include <string>
#include <vector>

#include "judge/rules.hpp"

namespace rootward::rollout::detail {

std::string explain(const Ruling& ruling, const Facts& facts, const Blockers& blockers);
std::string explain_absence(const Ruling& ruling, const Kind& kind);

std::string describe_expiry(const Ruling& ruling, const Workload& workload);
std::string describe_failed_create(const Facts& facts);
std::string describe_rejections(const Rejections& rejections);
std::vector<std::string> names_of(const Rejections& rejections);  // the latest few, sorted

// Of a rollout that is only waiting. Null if there is none.
const Blocker* blocker_to_show(const Blockers& blockers);

}  // namespace rootward::rollout::detail
