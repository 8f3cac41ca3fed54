// What is in a rollout's way at one instant: the facts, with time brought into them. Pure; it
// points into the evidence.
#pragma once

#include <vector>

#include "causes/pod_health.hpp"
#include "judge/facts.hpp"
#include "judge/kubelet_rejections.hpp"

namespace rootward::rollout::detail {

struct Blocker : PodHealth {
  AwaitedPod::Role role = AwaitedPod::Role::Current;
  bool blocks = false;  // an old Pod that its controller waits for in vain
};

struct Blockers {
  Blockers(const Facts& facts, const AssessOptions& options, const Observed& observed,
           Clock& clock);

  Limits limits;              // with the workload's annotations
  std::vector<Blocker> pods;  // the gravest first
  Rejections rejections;
  Duration stable_for{};
  bool settling = false;  // a Ready Pod has yet to stay so for that long
  Stamp last_ready;       // of the current Pods that count as Ready
  bool in_doubt = false;  // a Pod that the counters count may not last

  template <class Test>
  const Blocker* first(const Test& test) const {
    const auto found = std::find_if(pods.begin(), pods.end(), test);
    return found == pods.end() ? nullptr : &*found;
  }

  template <class Test>
  std::vector<const Blocker*> all(const Test& test) const {
    std::vector<const Blocker*> found;
    for (const Blocker& one : pods) {
      if (test(one)) found.push_back(&one);
    }
    return found;
  }
};

}  // namespace rootward::rollout::detail
