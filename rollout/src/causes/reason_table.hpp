// The table of reasons: the name of each, its phase, and the cause that goes with it. Pure.
#pragma once

#include "rootward/rollout/verdict.hpp"

namespace rootward::rollout::detail {

Phase phase_of(Reason reason);
int severity_of(Phase phase);     // the worst is 0
Cause cause_of(Reason reason);    // Unknown for a timeout
Reason failure_for(Cause cause);  // which must be a failure's

}  // namespace rootward::rollout::detail
