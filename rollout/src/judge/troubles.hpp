// What is in a rollout's way at one instant: the facts, with time brought into them. Pure; it
// points into the evidence.
#pragma once

#include <vector>

#include "causes/symptom.hpp"
#include "judge/facts.hpp"
#include "judge/rejections.hpp"

namespace rootward::rollout::detail {

struct Trouble : Symptom {
  Holdup::Role role = Holdup::Role::Current;
  bool blocks = false;  // an old Pod that its controller waits for in vain
};

struct Troubles {
  Troubles(const Facts& facts, const AssessOptions& options, const Observed& observed,
           Clock& clock);

  Limits limits;              // with the workload's annotations
  std::vector<Trouble> pods;  // the holdups, the gravest first
  Rejections rejections;
  Duration stable_for{};
  bool settling = false;  // a Ready Pod has yet to stay so for that long
  Stamp last_ready;       // of the current Pods that count as Ready
  bool in_doubt = false;  // the counters flatter it: a Pod that they count may not last

  template <class Test>
  const Trouble* first(const Test& test) const {
    const auto found = std::find_if(pods.begin(), pods.end(), test);
    return found == pods.end() ? nullptr : &*found;
  }

  template <class Test>
  std::vector<const Trouble*> all(const Test& test) const {
    std::vector<const Trouble*> found;
    for (const Trouble& one : pods) {
      if (test(one)) found.push_back(&one);
    }
    return found;
  }
};

}  // namespace rootward::rollout::detail
