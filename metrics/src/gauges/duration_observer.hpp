// Decides which rollouts' durations this replica observes, so that under an election each is
// observed by one replica, even if it ended while none led. Thread-safe.
#pragma once

#include <deque>
#include <mutex>

#include "rootward/metrics/detail/gauges.hpp"

namespace rootward::metrics {

class DurationObserver {
 public:
  using Observe = std::function<void(const Kind&, rollout::Outcome, Duration)>;

  DurationObserver(const GaugeOptions& options, Observe observe);

  void on_change(const rollout::Change& change);
  void catch_up() const;  // with the Lease, before a scrape

 private:
  struct Finished {
    std::chrono::steady_clock::time_point at;
    Kind kind;
    rollout::Outcome outcome;
    Duration duration;
    bool before_our_start;
  };

  std::optional<Finished> finished_in(const rollout::Change& change) const;

  const std::function<std::optional<LeaseTerm>()> term_;
  const Observe observe_;
  const Time started_ = std::chrono::system_clock::now();

  mutable std::mutex mutex_;
  mutable std::deque<Finished> undecided_;
};

}  // namespace rootward::metrics
