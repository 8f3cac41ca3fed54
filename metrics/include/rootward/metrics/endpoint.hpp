// Serves /metrics, with gzip when asked. Per-workload gauges are streamed, never held whole.
// Thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "rootward/kube/client.hpp"

namespace prometheus {
class Collectable;
}

namespace rootward::certificates {
class Source;
}

namespace rootward::metrics {

using CollectablePtr = std::shared_ptr<prometheus::Collectable>;

struct EndpointOptions {
  std::string bind_address = "127.0.0.1:8383";  // ":8383" is every interface; port 0 is a free one
  // Serve TLS, and only to those whom the cluster allows `get` on /metrics. It needs `client`.
  bool secure = false;
  // A folder with tls.crt and tls.key, which may change. Empty: self-signed, until a ServiceKeeper
  // that is given this endpoint has one that scrapers can verify.
  std::string cert_path{};
  std::optional<Client> client{};  // for the TokenReview and SubjectAccessReview of scrapers
};

class Endpoint {
 public:
  // Listens at once. Throws Error (BadInput) if it cannot.
  explicit Endpoint(const EndpointOptions& options = {});
  Endpoint(Endpoint&&) noexcept;
  Endpoint& operator=(Endpoint&&) noexcept;
  ~Endpoint();

  // A prometheus::Registry is a Collectable too. One that throws is left out of that scrape.
  void add(CollectablePtr collectable);

  int port() const;

 private:
  friend class ServiceKeeper;
  // Null unless it is secure and has no `cert_path`.
  std::shared_ptr<certificates::Source> certificate_to_issue() const;

  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rootward::metrics
