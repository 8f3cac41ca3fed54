// Serves /healthz and /readyz on a server of their own, so that no scrape can delay them.
#pragma once

#include "rootward/http/server.hpp"
#include "settings.hpp"

namespace rootward::detail {

inline constexpr int kProbePort = 8384;

// Throws Error (BadInput) if it cannot listen.
std::unique_ptr<http::Server> serve_probes(const std::string& bind_address,
                                           std::vector<Check> health, std::vector<Check> readiness);

}  // namespace rootward::detail
