// Rollouts that the guard has admitted, and that the tracker has yet to show. One thread at a time.
#pragma once

#include <chrono>
#include <unordered_map>

#include "guard/sibling_workloads.hpp"

namespace rootward::admission::detail {

class Reservations {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Reservations(Duration length) : length_(length) {}

  void add(const Workload& before, const Workload& after, Clock::time_point now) {
    if (now >= next_sweep_) {
      std::erase_if(held_, [&](const auto& entry) { return entry.second.until <= now; });
      next_sweep_ = now + length_;
    }
    held_[before.uid] = {before.generation + 1, aim_of(after), now + length_};
  }

  bool holds(const rollout::Rollout& rollout, Clock::time_point now) const {
    const auto found = held_.find(rollout::detail::uid_of(rollout));
    return found != held_.end() && now < found->second.until &&
           rollout.generation() < found->second.generation;
  }

  // The API server asks again when its write meets a conflict, and so does a client.
  bool repeats(const Workload& after) const {
    const auto found = held_.find(after.uid);
    return found != held_.end() && found->second.aim == aim_of(after);
  }

 private:
  using Aim = std::pair<std::uint64_t, int>;
  struct Reservation {
    std::int64_t generation = 0;
    Aim aim{};
    Clock::time_point until{};
  };

  static Aim aim_of(const Workload& after) { return {after.template_digest, after.partition}; }

  Duration length_;
  Clock::time_point next_sweep_{};
  std::unordered_map<Uid, Reservation, rollout::detail::UidHash> held_;
};

}  // namespace rootward::admission::detail
