// Notices that another writer keeps undoing our write, and spaces our repairs out. Pure: the time
// goes in.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace rootward::managed {

class RepairBackoff {
 public:
  using Clock = std::chrono::steady_clock;

  // Our last write has been changed into something with this digest. Returns whether to repair it
  // now. A repeat of one change suggests a program at work, so it scores more than a new change.
  bool may_repair(std::uint64_t change, Clock::time_point now) {
    if (!undone_) {
      if (now - written_ >= kResetAfter) score_ = 0;
      score_ += change == last_change_ || backing_off() ? kRepeat : 1;
      last_change_ = change;
      undone_ = true;
    }
    if (!backing_off()) return true;
    const int doublings = std::min((score_ - kTolerated - 1) / kRepeat, kMostDoublings);
    return now >= written_ + kFirstPause * (1 << doublings);
  }

  void wrote(Clock::time_point now) {
    written_ = now;
    undone_ = false;
  }

 private:
  bool backing_off() const { return score_ > kTolerated; }

  static constexpr int kRepeat = 3;
  static constexpr int kTolerated = 10;  // four repairs of one change, or ten of different ones
  static constexpr int kMostDoublings = 5;
  static constexpr auto kFirstPause = std::chrono::seconds(10);
  // A write that lasts this long resets the score.
  static constexpr auto kResetAfter = std::chrono::minutes(5);

  Clock::time_point written_{};
  std::uint64_t last_change_ = 0;
  int score_ = 0;
  bool undone_ = false;
};

}  // namespace rootward::managed
