#include "memory_budget.hpp"

#include <algorithm>

namespace rootward::admission::detail {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;
constexpr std::size_t kMostConnections = 1024;  // over HTTP/1.1, each review in flight has its own
constexpr std::size_t kLeastConnections = 16;
constexpr std::size_t kConversionThreads = 4;
constexpr std::size_t kLargestReviewsHeld = 4;
// For the probes' and the metrics' connections, and our own requests and files.
constexpr std::size_t kReservedDescriptors = 192;
constexpr std::size_t kWatchesPerNamespace = 10;

}  // namespace

std::size_t default_budget(const std::vector<Hook>& hooks, std::optional<std::size_t> cgroup_limit,
                           bool in_pod, bool converts) {
  // A review that is too large fails its request only if the webhook fails closed.
  const bool all_fail_open = !converts && std::ranges::all_of(hooks, [](const Hook& hook) {
    return hook.options.fail_open;
  });
  const std::size_t usual = (all_fail_open ? 48 : 256) * kMebibyte;
  if (!cgroup_limit) return usual;
  return std::max(in_pod ? *cgroup_limit : std::min(*cgroup_limit, usual), kLeastBudget);
}

// Sessions and requests under way get a twelfth of the budget each. Bodies get an eighth, and
// reading them takes as much again. That leaves over half for the code and the caches.
http::ServerOptions server_limits(const std::vector<Hook>& hooks, const ServerOptions& options,
                                  std::size_t descriptors) {
  const std::size_t budget = options.serving.memory_budget;
  const std::size_t largest = std::min(options.serving.max_review_bytes, budget / 8);
  const std::size_t reserved =
      kReservedDescriptors + kWatchesPerNamespace * options.namespaces.size();
  // One thread for each call that runs, and one for each that may wait.
  std::size_t threads = 2 + (options.conversions.empty() ? 0 : kConversionThreads);
  for (const Hook& hook : hooks) threads += 2 * static_cast<std::size_t>(hook.options.workers);
  return {.handler_threads = static_cast<int>(threads),
          .max_connections = std::clamp((descriptors - std::min(descriptors, reserved)) / 2,
                                        kLeastConnections, kMostConnections),
          .max_body_bytes = largest,
          .max_sessions = std::max(budget / 12 / http::kSessionBytes, threads),
          .max_active = std::max(budget / 12 / http::kActiveBytes, threads),
          .max_held_bytes = std::min(budget / 8, kLargestReviewsHeld * largest)};
}

}  // namespace rootward::admission::detail
