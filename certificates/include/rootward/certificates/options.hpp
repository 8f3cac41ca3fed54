// Which server a certificate is for, and where it comes from. Plain values.
#pragma once

#include <string>
#include <string_view>

#include "rootward/kube/client.hpp"

namespace rootward::certificates {

enum class Server { Webhook, Metrics };

// As in messages, and in the label `server`.
constexpr std::string_view to_string(Server server) {
  return server == Server::Webhook ? "webhook" : "metrics";
}

// admission::CertificateOptions explains the fields.
struct Options {
  std::string path{};
  Duration ca_lifetime = std::chrono::days(730);
  Duration lifetime = std::chrono::days(90);
  Duration propagation = std::chrono::seconds(10);
  Duration overlap = std::chrono::hours(1);
  Server server = Server::Webhook;
};

}  // namespace rootward::certificates
