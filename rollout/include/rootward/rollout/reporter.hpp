// Writes an Event on a workload's owner for each step of its rollouts. Any number of replicas may
// report, and each Event is still written once. docs/on-call/events.md lists them. Thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "rootward/rollout/tracker.hpp"

namespace rootward::rollout {

struct ReporterOptions {
  // Events go to a workload's nearest owner of one of these kinds, else to its root owner.
  std::vector<Kind> subject_kinds{};
  // Asked before each Event. Under an election, let only the leader write.
  std::function<bool()> enabled{};
  bool pod_events = true;  // forward them; this needs `list` and `watch` on events
  std::string component = "rootward";
};

class Reporter {
 public:
  Reporter(const Client& client, const Tracker& tracker, ReporterOptions options = {});
  Reporter(Reporter&&) noexcept;
  Reporter& operator=(Reporter&&) noexcept;
  ~Reporter();  // gives what is queued up to a second

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rootward::rollout
