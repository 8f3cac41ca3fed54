// Finds out whether the API server can call us. A webhook of our own denies a dry run on an object
// that we manage, so getting that denial back proves it. One thread at a time.
#pragma once

#include <chrono>
#include <optional>

#include "configurations.hpp"
#include "rootward/admission/server.hpp"

namespace rootward::admission::detail {

// The webhook that answers the check. Empty if we register nothing, or keep no object to try it on.
std::optional<Hook> reachability_hook(const std::vector<Hook>& hooks,
                                      const ServingOptions& serving);

class Reachability {
 public:
  explicit Reachability(Duration period) : period_(period) {}

  // Makes a request, unless the last one was answered less than a period ago.
  void check(const Client& client, const Hook& hook, const Installation& installation);
  void assume(std::optional<bool> reachable);  // while the check's webhook is not registered

  std::optional<bool> reachable() const { return reachable_; }
  // Empty until checks have failed for a period, as they do until our Pod is ready.
  std::string problem(const Route& route, int port) const;

 private:
  using Clock = std::chrono::steady_clock;

  const Duration period_;
  std::optional<bool> reachable_;
  Clock::time_point next_check_;
  std::optional<Clock::time_point> failing_since_;
};

}  // namespace rootward::admission::detail
