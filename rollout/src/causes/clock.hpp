// The only way for a rule to read the time. It notes the first instant at which it would have
// answered differently, so a verdict cannot change by itself before that.
#pragma once

#include <algorithm>
#include <optional>

#include "rootward/rollout/detail/compact_types.hpp"

namespace rootward::rollout::detail {

class Clock {
 public:
  explicit Clock(Time now) : now_(now) {}

  // False if the start is unknown.
  bool elapsed(std::optional<Time> since, Duration length) {
    if (!since || length >= kForever) return false;
    const Time end = *since + length;
    if (now_ >= end) return true;
    next_ = std::min(next_.value_or(end), end);
    return false;
  }
  bool elapsed(Stamp since, Duration length) { return elapsed(since.known(), length); }

  // Also false if the start is unknown.
  bool within(Stamp since, Duration length) { return since && !elapsed(since, length); }

  std::optional<Time> next() const { return next_; }

 private:
  static constexpr Duration kForever = std::chrono::years(50);  // a longer one could overflow

  Time now_;
  std::optional<Time> next_;
};

}  // namespace rootward::rollout::detail
