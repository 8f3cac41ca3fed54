// Where a server's certificate comes from, and how long those that we issue last. Plain values.
// Authors know this as admission::CertificateOptions. It is this library's only public header.
#pragma once

#include <string>

#include "rootward/kube/time.hpp"

namespace rootward::certificates {

struct Options {
  // A folder with tls.crt, tls.key and perhaps ca.crt, read again when they change. Empty: we issue
  // our own, and store them in the Secret NAME-webhook.
  std::string path{};
  // Of our own CA and certificate. Each is renewed when a third is left.
  Duration ca_lifetime = std::chrono::days(730);
  Duration lifetime = std::chrono::days(90);
  // A new CA is published this long before it is used, so that every API server has it.
  Duration propagation = std::chrono::seconds(10);
  // The old one is trusted this long afterwards, for replicas that are late.
  Duration overlap = std::chrono::hours(1);
};

}  // namespace rootward::certificates
