#include "lease_name.hpp"

#include <algorithm>
#include <utility>

#include "rootward/base/backoff.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/name_syntax.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/managed/names.hpp"
#include "rootward/ownerref/own_pod.hpp"
#include "rootward/ownerref/walk.hpp"

namespace rootward::detail {
namespace {

std::string valid_lease_name(const std::string& name) {
  const bool valid = name.size() <= 253 && std::ranges::all_of(split(name, '.'), is_dns_label);
  return valid ? name : managed::service_name(name, "leader");
}

}  // namespace

std::optional<std::string> await_lease_name(const Client& client, const OperatorOptions& options) {
  if (!options.name.empty()) return valid_lease_name(options.name);
  Backoff pause(Duration(500), std::chrono::seconds(10));
  std::string logged;
  do {
    std::string why;
    try {
      const ownerref::WalkOptions how{ownerref::resolve_kind(client, options.stop_at_kind)};
      const ownerref::Chain chain = ownerref::walk(client, ownerref::own_pod(client), how);
      const ownerref::WorkloadName name = ownerref::workload_name(chain);
      if (name.stable()) return valid_lease_name(name.text());
      why = chain.message().empty() ? "the walk ends at " + chain.root().text() : chain.message();
    } catch (const Error& error) {
      why = error.what();
    }
    if (std::exchange(logged, why) != why && !client.stop_token().stop_requested()) {
      log::error(
          "--leader-elect waits for a name that survives an upgrade. Give --name, or let us "
          "read our Pod and its owners",
          {{"error", why}});
    }
  } while (sleep_for(pause.next(), client.stop_token()));
  return {};
}

}  // namespace rootward::detail
