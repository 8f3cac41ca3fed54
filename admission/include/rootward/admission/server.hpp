// Serves webhooks over TLS, and keeps their certificates, Service and configurations current on a
// thread of its own. It logs each problem once, and never gives up. Thread-safe.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rootward/admission/conversion.hpp"
#include "rootward/admission/webhook.hpp"
#include "rootward/certificates/options.hpp"
#include "rootward/kube/client.hpp"

namespace rootward::admission {

using CertificateOptions = certificates::Options;

struct ServingOptions {
  // HOST:PORT. Empty: port 9443, on every interface in a Pod and on loopback outside one.
  std::string bind_address{};
  std::string url{};  // https://HOST:PORT, to register by URL. Empty: through a Service
  CertificateOptions certificates{};
  // False leaves the Service and the configurations to you, and needs `certificates.path`.
  bool register_webhooks = true;
  std::size_t max_review_bytes = std::size_t{32} << 20;  // and at most an eighth of the budget
  // Changes to what we keep are seen at once. Our rights and the served kinds are checked this
  // often.
  Duration recheck = std::chrono::seconds(10);
  // The bytes that the whole process may use, from which the caps on connections and reviews are
  // derived. Zero: the container's limit, else 256 MiB, or 48 MiB if every webhook fails open.
  std::size_t memory_budget = 0;
  // How long a replica behind the Service goes on serving once it is told to stop, since proxies
  // learn of that late.
  Duration drain = std::chrono::seconds(5);
};

// How one call to a webhook ended, for metrics.
struct Answer {
  std::optional<Decision> decision{};  // empty if the call was no review, which gets an HTTP error
  int http_status = 200;
  bool threw = false;
  std::chrono::nanoseconds duration{};
};

struct ServerOptions {
  std::string name{};  // of what we keep; empty: ownerref::workload_name, which needs a Pod
  std::vector<std::string> namespaces{};  // whose objects we are sent; empty: all
  std::string stop_at_kind{};             // as for the metrics Service
  ServingOptions serving{};
  // For counting; each gets one of Server::paths(). Other paths are not reported.
  std::function<void(const std::string& path)> on_call{};
  std::function<void(const std::string& path, const Answer& answer)> on_answer{};
  // A review was "too_large", or a "connection" was closed to make room. It must not block.
  std::function<void(std::string_view reason)> on_shed{};
  std::vector<Conversion> conversions{};  // served at /convert, for objects in any namespace
};

class Server {
 public:
  // Listens at once, and makes no request before it returns. Throws Error (BadInput).
  Server(const Client& client, const std::vector<Webhook>& webhooks, ServerOptions options = {});
  Server(Server&&) noexcept;
  Server& operator=(Server&&) noexcept;
  ~Server();  // drains, and waits for running handlers. What we keep stays, for other replicas

  // Stops without failing a request: it turns unready, stops registering, and returns once the API
  // server has had time to stop calling us and the calls under way are answered.
  void drain();

  int port() const;
  std::vector<std::string> paths() const;  // in the order of `webhooks`, then any /convert

  // True from the time that we first tried to register and had a certificate. If every webhook
  // fails open it needs none, so that a missing right cannot make a shared Pod unready.
  bool ready() const;
  bool registered() const;                          // the last sync found everything in place
  std::vector<std::string> problems() const;        // of the last sync, each with its fix
  std::optional<Time> certificate_expiry() const;   // of the one being served
  std::uint64_t certificate_reload_errors() const;  // so far, of the files or the Secret
  // Whether the API server could call a replica when we last tried, by a dry run; false too if we
  // cannot register. Empty before that, or if we keep neither a Service nor a Secret to try it on.
  std::optional<bool> reachable() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

struct UninstallOptions {
  std::string ns{};  // where it ran; empty: the client's default
  bool dry_run = false;
};

// Deletes the webhook configurations, Service and Secret that carry the labels of the installation
// called `name`, and returns each as KIND/NAME. Stop its replicas first, or they will put them
// back. Needs `list` and `delete`. Throws Error.
std::vector<std::string> uninstall(const Client& client, std::string_view name,
                                   const UninstallOptions& options = {});

}  // namespace rootward::admission
