// The certificate of a secure /metrics. Thread-safe.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "families.hpp"
#include "rootward/certificates/source.hpp"
#include "rootward/metrics/endpoint.hpp"

namespace rootward::metrics {

// As a Collectable, it is rootward_certificate_reload_errors_total.
class EndpointTls final : public prometheus::Collectable {
 public:
  explicit EndpointTls(const std::string& folder);  // may be empty. Throws Error (BadInput)

  // Self-signed until a folder or a ServiceKeeper provides a better one.
  http::TlsContext current();
  // Reads the folder, if there is one, at most once a second.
  void reload();

  Families Collect() const override;

  // For a ServiceKeeper to fill from the Secret. Null unless the endpoint is secure, and has no
  // folder.
  static std::shared_ptr<certificates::Source> source_to_keep(const Endpoint& endpoint);

 private:
  const std::shared_ptr<certificates::Source> source_;
  const std::optional<http::TlsContext> fallback_;

  std::mutex mutex_;
  std::chrono::steady_clock::time_point next_look_;
  std::string problem_;
};

}  // namespace rootward::metrics
