#include "pki.hpp"

#include <random>

#include "rootward/base/strings.hpp"

namespace rootward::testing {
namespace {

http::Subject for_a_year(std::string_view name, std::vector<std::string> hosts = {}) {
  const auto now = std::chrono::system_clock::now();
  return {.name = std::string(name),
          .not_before = now - std::chrono::days(1),
          .not_after = now + std::chrono::days(365),
          .hosts = std::move(hosts),
          .client = true};
}

}  // namespace

std::string random_token() {
  std::random_device device;
  std::uniform_int_distribution<std::uint64_t> number;
  return detail::hex(number(device)) + detail::hex(number(device));
}

Authority::Authority() : root_(http::make_authority(for_a_year("rootward local cluster"))) {}

http::KeyPair Authority::issue(std::string_view name) const {
  return http::issue(for_a_year(name, {"127.0.0.1", "localhost", "kubernetes.default.svc"}), root_);
}

}  // namespace rootward::testing
