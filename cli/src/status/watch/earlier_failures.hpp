// The failures that were there before a watch began, and that someone may just have fixed outside
// the workload. Kubernetes shows that only at its next try, so each ends the watch only when it is
// seen afresh, or when patience runs out.
#pragma once

#include <chrono>
#include <map>

#include "status/output/report.hpp"

namespace rootward::cli {

class EarlierFailures {
 public:
  EarlierFailures() = default;
  EarlierFailures(const Verdicts& at_start, Duration patience);

  void update(const Verdicts& verdicts);  // forgets those that are over, or were seen afresh
  bool excuses(const rollout::Verdict& verdict) const;
  Lines notes() const;

 private:
  std::map<Identity, rollout::Verdict> failures_;
  Duration patience_{};
  std::chrono::steady_clock::time_point until_;
};

}  // namespace rootward::cli
