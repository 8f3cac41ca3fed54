// The certificate of /metrics: a folder's tls.crt and tls.key as they change, or else one of our
// own making. Belongs to one thread at a time.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "rootward/http/tls.hpp"

namespace rootward::metrics {

class ServingCertificate {
 public:
  explicit ServingCertificate(std::string folder);  // may be empty. Throws Error (BadInput)

  // Looks at the folder at most once a second, and keeps the last good pair.
  const http::TlsContext& current();

 private:
  void load();

  std::string folder_;
  http::KeyPair pair_;
  std::optional<http::TlsContext> context_;
  std::chrono::steady_clock::time_point next_look_;
  std::string problem_;
};

}  // namespace rootward::metrics
