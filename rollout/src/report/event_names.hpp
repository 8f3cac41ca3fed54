// The names of rollout Events: WORKLOAD.UID.REVISION.STEP. Every replica and every restart derives
// the same name, so the API server keeps one Event however many write it. Names sort in the order
// of the steps, since kubectl often leaves ties that way. Pure functions.
#pragma once

#include <string>

#include "rootward/rollout/rollout.hpp"

namespace rootward::rollout::detail {

// All but the step. While a revision has no number of its own, REVISION ends in "-" and a mark that
// tells it from the next.
std::string prefix_of(const Rollout& rollout);
// What 0.1.0 called the same rollout. It differs only in that mark.
std::string format_1_prefix_of(const Rollout& rollout);
// What an Event would have been called, had its revision had a number from the start.
std::string without_mark(std::string name);

}  // namespace rootward::rollout::detail
