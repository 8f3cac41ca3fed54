#include "probes.hpp"

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::detail {

namespace {

http::ServerResponse run_checks(const std::vector<Check>& checks) {
  std::vector<std::string> failing;
  for (const Check& check : checks) {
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

}  // namespace

std::unique_ptr<http::Server> serve_probes(const std::string& bind_address,
                                           std::vector<Check> health,
                                           std::vector<Check> readiness) try {
  const auto answer = [health = std::move(health),
                       readiness = std::move(readiness)](const http::ServerRequest& request) {
    if (request.path == "/healthz") return run_checks(health);
    if (request.path == "/readyz") return run_checks(readiness);
    return http::ServerResponse{.status = 404, .body = "Probes are at /healthz and /readyz\n"};
  };
  return std::make_unique<http::Server>(
      answer, http::ServerOptions{.address = http::Address::parse(bind_address),
                                  .handler_threads = 1,
                                  .max_connections = 64});
} catch (const http::Failure& failure) {
  throw bad_input("cannot serve probes on {}: {}. Choose another --health-probe-bind-address",
                  in_quotes(bind_address), failure.what());
}

}  // namespace rootward::detail
