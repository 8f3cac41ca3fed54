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

  // What we last wrote has been changed into something with this digest. Returns whether to repair
  // it now. The same change again points to a program, and counts more than a new one does.
  bool may_repair(std::uint64_t change, Clock::time_point now) {
    if (!undone_) {
      if (now - written_ >= kLasted) score_ = 0;
      score_ += change == last_change_ || is_open() ? kRepeat : 1;
      last_change_ = change;
      undone_ = true;
    }
    if (!is_open()) return true;
    const int doublings = std::min((score_ - kTolerated - 1) / kRepeat, kMostDoublings);
    return now >= written_ + kFirstPause * (1 << doublings);
  }

  void wrote(Clock::time_point now) {
    written_ = now;
    undone_ = false;
  }

 private:
  bool is_open() const { return score_ > kTolerated; }

  static constexpr int kRepeat = 3;
  static constexpr int kTolerated = 10;  // four repairs of one change, or ten of different ones
  static constexpr int kMostDoublings = 5;
  static constexpr auto kFirstPause = std::chrono::seconds(10);
  static constexpr auto kLasted = std::chrono::minutes(5);  // a write that did ends the contest

  Clock::time_point written_{};
  std::uint64_t last_change_ = 0;
  int score_ = 0;
  bool undone_ = false;
};

}  // namespace rootward::managed
