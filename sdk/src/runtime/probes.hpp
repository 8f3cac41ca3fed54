// Serves /healthz and /readyz on a server of their own, so that no scrape can delay them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rootward/http/server.hpp"
#include "settings.hpp"

namespace rootward::detail {

class Probes {
 public:
  // Throws Error (BadInput) if it cannot listen.
  Probes(const std::string& bind_address, std::vector<Check> health, std::vector<Check> readiness);

  int port() const { return server_.port(); }

 private:
  http::ServerResponse answer(const http::ServerRequest& request) const;

  const std::vector<Check> health_;
  const std::vector<Check> readiness_;
  http::Server server_;
};

}  // namespace rootward::detail
