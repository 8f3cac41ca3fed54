// The Service and the ServiceMonitor that a set of options asks for. Pure, but for the callbacks.
#pragma once

#include <string_view>

#include "rootward/kube/detail/rights.hpp"
#include "rootward/metrics/service.hpp"

namespace rootward::metrics {

inline const Kind kMonitorKind("monitoring.coreos.com/v1", "ServiceMonitor");

rootward::detail::Right monitor_right(std::string_view name);

void check_options(const ServiceOptions& options);  // throws Error (BadInput)

Key service_key(std::string_view ns, std::string_view name);
// What a scraper verifies the certificate against.
std::string server_name(std::string_view ns, std::string_view name);

// Each throws Error (BadInput) if its callback throws.
Object wanted_service(std::string_view ns, std::string_view name, const Labels& selector,
                      const ServiceOptions& options);
// With `own_ca`, the certificate is the one that we keep in our Secret.
Object wanted_monitor(const Kind& kind, std::string_view ns, std::string_view name,
                      const ServiceOptions& options, bool own_ca);

}  // namespace rootward::metrics
