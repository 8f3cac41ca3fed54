// Whether a watch still reaches the cluster. Watches retry for ever, so it is this that gives up.
#pragma once

#include <chrono>

#include "rootward/rollout/tracker.hpp"
#include "status/watch/watch.hpp"

namespace rootward::cli {

class ClusterContact {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  ClusterContact(const Client& client, const Query& query, const Patience& patience)
      : client_(client), query_(query), patience_(patience) {}

  // Returns whether each kind of workload has been listed. Once patience runs out, it throws the
  // Error of a list like the tracker's.
  bool check(const rollout::Tracker& tracker, Instant now);
  bool is_lost() const { return lost_; }

 private:
  void record_contact(Instant now);

  const Client& client_;
  const Query& query_;
  const Patience patience_;
  bool lost_ = false;
  Instant heard_ = std::chrono::steady_clock::now();
  Instant probe_due_;
  bool probe_refused_ = false;
};

}  // namespace rootward::cli
