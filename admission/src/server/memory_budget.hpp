// The webhook server's caps, all derived from one memory budget and the descriptor limit. Pure.
#pragma once

#include <optional>
#include <vector>

#include "rootward/admission/server.hpp"
#include "rootward/http/server.hpp"
#include "webhook_impl.hpp"

namespace rootward::admission::detail {

inline constexpr std::size_t kLeastBudget = std::size_t{24} << 20;

// Where none is given. Outside a Pod the cgroup's limit may be a whole machine's, so it can only
// lower the default.
std::size_t default_budget(const std::vector<Hook>& hooks, std::optional<std::size_t> cgroup_limit,
                           bool in_pod, bool converts = false);

// Sets only the threads and the caps.
http::ServerOptions server_limits(const std::vector<Hook>& hooks, const ServerOptions& options,
                                  std::size_t descriptors);

}  // namespace rootward::admission::detail
