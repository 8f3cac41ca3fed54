// The rules that choose a reason. A ruling points into the blockers. Pure functions.
#pragma once

#include <vector>

#include "judge/blockers.hpp"

namespace rootward::rollout::detail {

struct Ruling {
  Reason reason = Reason::PodsNotReady;
  Cause cause = Cause::None;               // of a timeout
  std::vector<const Blocker*> culprits{};  // the one to show comes first
  Duration limit{};                        // of the clock that ran out
};

// All that the rules read.
struct RuleInput {
  const Facts& facts;
  const Blockers& blockers;
  const AssessOptions& options;
  const Observed& observed;
  Clock& clock;
};

// A workload that is absent or unobserved: only a watcher's clock can run out.
Ruling rule_for_unobserved(Reason reason, Duration limit, const AssessOptions& options,
                           Clock& clock);
Ruling apply_rules(const RuleInput& input);

Duration hard_limit(const Facts& facts, const Limits& limits);
std::optional<Ruling> find_timeout(const RuleInput& input);

}  // namespace rootward::rollout::detail
