#include "probes.hpp"

#include "rootward/http/failure.hpp"
#include "rootward/kube/detail/strings.hpp"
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
  throw Error(ErrorCode::BadInput,
              concat("cannot serve probes on ", in_quotes(bind_address), ": ", failure.what(),
                     ". Choose another --health-probe-bind-address"));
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
  return {.status = 503, .body = concat("failing: ", join(failing, ", "), '\n')};
}

}  // namespace rootward::detail
