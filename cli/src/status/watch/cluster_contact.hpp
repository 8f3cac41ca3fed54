// Whether a watch still reaches the cluster. Watches retry for ever, so it is this that gives up.
#pragma once

#include <chrono>

#include "rootward/rollout/tracker.hpp"
#include "status/watch/watch.hpp"

namespace rootward::cli {

class ClusterContact {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  // `kinds` are those that an answer cannot do without.
  ClusterContact(const Client& client, std::string ns, std::vector<Kind> kinds,
                 const Patience& patience)
      : client_(client), ns_(std::move(ns)), kinds_(std::move(kinds)), patience_(patience) {}

  // Returns whether each of them has been listed. Once patience runs out, it throws the
  // Error of a list like the tracker's.
  bool check(const rollout::Tracker& tracker, Instant now);
  bool is_lost() const { return lost_; }

 private:
  void record_contact(Instant now);

  const Client& client_;
  const std::string ns_;
  const std::vector<Kind> kinds_;
  const Patience patience_;
  bool lost_ = false;
  Instant heard_ = std::chrono::steady_clock::now();
  Instant probe_due_;
  bool probe_refused_ = false;
};

}  // namespace rootward::cli
