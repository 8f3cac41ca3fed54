#include "settings.hpp"

#include "election/lease_state_machine.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/ownerref/detail/pod_identity.hpp"

namespace rootward::detail {

Settings effective(Settings settings, const Overrides& overrides) {
  for (const auto& edit : overrides) edit(settings);
  for (const std::string& ns : settings.general.namespaces) check_namespace(ns);
  if (!settings.general.lease_namespace.empty()) check_namespace(settings.general.lease_namespace);
  check(settings.general.lease_timing);
  if (const Duration timeout = settings.general.graceful_shutdown_timeout;
      timeout <= Duration::zero() || timeout > std::chrono::hours(24)) {
    throw bad_input("--graceful-shutdown-timeout must be over zero, and at most 24h");
  }
  if (settings.metrics.port < 0 || settings.metrics.port > 65535) {
    throw bad_input("the metrics port must be from 0 to 65535, not {}", settings.metrics.port);
  }
  const MetricsOptions& wanted = settings.metrics;
  if (!wanted.service_monitor_ca_secret.empty() && wanted.serve && wanted.cert_path.empty()) {
    throw bad_input(
        "--service-monitor-ca-secret needs --metrics-cert-path: without one, the "
        "ServiceMonitor names our own CA");
  }
  return settings;
}

void require_name_outside_pod(const Settings& settings, std::string_view flag) {
  if (!settings.general.name.empty() || ownerref::pod_identity()) return;
  throw bad_input("{} needs --name outside a Pod, where no workload gives us one", flag);
}

}  // namespace rootward::detail
