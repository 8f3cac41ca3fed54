// The period for which one leader is responsible: from the previous leader's last renewal of the
// Lease to our own latest. Successive terms neither overlap nor leave a gap, as far as the
// machines' clocks agree.
#pragma once

#include <chrono>
#include <optional>

namespace rootward {

struct LeaseTerm {
  // The previous leader's last renewal of the Lease. Empty if there was none.
  std::optional<std::chrono::steady_clock::time_point> previous_renewed{};
  std::chrono::steady_clock::time_point renewed{};  // our own last
};

}  // namespace rootward
