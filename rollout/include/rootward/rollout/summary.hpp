// The combined verdict of several workloads, such as all that one object owns. An immutable value.
#pragma once

#include <string>
#include <vector>

#include "rootward/rollout/rollout.hpp"

namespace rootward::rollout {

struct SummaryOptions {
  // Workloads that should be there, each with the generation that you last wrote. One that is
  // missing or older counts as progressing, so a cache that lags your write is never "complete".
  std::vector<Object> expected{};
};

class Summary {
 public:
  explicit Summary(std::vector<Rollout> rollouts, const SummaryOptions& options = {});

  // The worst workload's: failed, timed out, terminating, progressing, manual, paused, complete.
  // With no workloads it is progressing, with the reason NotFound.
  Phase phase() const { return phase_; }
  Reason reason() const { return reason_; }
  bool complete() const { return phase_ == Phase::Complete; }
  const std::string& message() const { return message_; }  // names those that are not complete

  // By kind and name. Those that lag `expected` are left out.
  const std::vector<Rollout>& rollouts() const& { return rollouts_; }
  std::vector<Rollout> rollouts() const&& { return rollouts_; }

  // A standard status condition, True when complete. `owner` gives its observedGeneration, and its
  // lastTransitionTime for as long as the status stays the same. It quotes no Pod from outside the
  // owner's namespace.
  Json condition(std::string_view type, const Object& owner) const;

 private:
  std::vector<Rollout> rollouts_;
  Phase phase_ = Phase::Progressing;
  Reason reason_ = Reason::NotFound;
  std::string message_;
  std::string redacted_message_;
};

}  // namespace rootward::rollout
