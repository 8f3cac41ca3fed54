// The time that reconcilers and their conditions see, which a test can set for its own thread.
#pragma once

#include <optional>
#include <utility>

#include "rootward/kube/time.hpp"

namespace rootward::detail {

class FixedTime {
 public:
  explicit FixedTime(Time time) : outer_(std::exchange(fixed_, time)) {}
  FixedTime(const FixedTime&) = delete;
  FixedTime& operator=(const FixedTime&) = delete;
  ~FixedTime() { fixed_ = outer_; }

 private:
  friend Time current_time();
  static inline thread_local std::optional<Time> fixed_;
  std::optional<Time> outer_;
};

inline Time current_time() {
  return FixedTime::fixed_ ? *FixedTime::fixed_ : std::chrono::system_clock::now();
}

}  // namespace rootward::detail
