#include "probes.hpp"

#include <fmt/core.h>
#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/kube/error.hpp"
#include "rootward/kube/log.hpp"
#include "thrown.hpp"

namespace rootward::detail {

Probes::Probes(const std::string& bind_address, std::vector<Check> health,
               std::vector<Check> readiness) try
    : health_(std::move(health)),
      readiness_(std::move(readiness)),
      server_([this](const http::ServerRequest& request) { return answer(request); },
              {.address = http::Address::parse(bind_address),
               .handler_threads = 1,
               .max_connections = 64}) {
} catch (const http::Failure& failure) {
  throw Error(
      ErrorCode::BadInput,
      fmt::format("cannot serve probes on {}: {}. Choose another --health-probe-bind-address",
                  in_quotes(bind_address), failure.what()));
}

http::ServerResponse Probes::answer(const http::ServerRequest& request) const {
  if (request.path != "/healthz" && request.path != "/readyz") {
    return {.status = 404, .body = "Probes are at /healthz and /readyz\n"};
  }
  std::vector<std::string> failing;
  for (const Check& check : request.path == "/healthz" ? health_ : readiness_) {
    try {
      if (!check.passes()) failing.push_back(check.name);
    } catch (...) {
      log::warning("a check threw: " + thrown(), {{"check", check.name}});
      failing.push_back(check.name);
    }
  }
  if (failing.empty()) return {.body = "ok\n"};
  return {.status = 503, .body = fmt::format("failing: {}\n", join(failing, ", "))};
}

}  // namespace rootward::detail
