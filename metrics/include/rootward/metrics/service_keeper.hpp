// Finds our Pod and its owners, and keeps the metrics Service and ServiceMonitor as they should be,
// on a thread of its own. It logs each problem once, and never gives up. Outside a Pod it logs one
// line and does nothing. Thread-safe.
#pragma once

#include <memory>
#include <optional>

#include "rootward/metrics/service.hpp"

namespace rootward::metrics {

class Endpoint;

struct KeeperOptions {
  ServiceOptions service{};
  bool owners_only = false;  // find our owners, but keep no Service or ServiceMonitor
  // Changes to the two objects are seen at once. Our owners, our rights and the served kinds are
  // checked this often.
  Duration recheck = std::chrono::seconds(10);
  // If it is secure and has no `cert_path`, we keep its certificate in the Secret NAME-webhook, and
  // the ServiceMonitor verifies it. Only the constructor uses the pointer.
  const Endpoint* endpoint = nullptr;
  // False if an admission::Server of this program uses that Secret too. Only it knows when the API
  // server has a new CA.
  bool replaces_ca = true;
};

class ServiceKeeper {
 public:
  // Makes no request before it returns. Throws Error (BadInput) for a bad option.
  explicit ServiceKeeper(const Client& client, const KeeperOptions& options = {});
  ServiceKeeper(ServiceKeeper&&) noexcept;
  ServiceKeeper& operator=(ServiceKeeper&&) noexcept;
  ~ServiceKeeper();  // stops and joins; the Service stays, and goes with its owner

  // Each is empty until known, and never waits for the cluster.
  std::optional<ownerref::Chain> chain() const;  // as last walked
  std::optional<ServiceResult> result() const;   // of the last sync
  bool in_sync() const;
  bool keeps_service() const;  // false outside a Pod, and with `owners_only`

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rootward::metrics
