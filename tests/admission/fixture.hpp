// What the admission tests share: certificates, calls as the API server makes them, and rights.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "rootward/admission/server.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/client.hpp"
#include "rootward/http/pki.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {

using admission::Decision;
using admission::Request;
using admission::Webhook;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

inline const Kind kSecret("v1", "Secret");
inline const Kind kValidating("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");
inline const Kind kMutating("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration");

inline Decision allow_all(const Request&) {
  return Decision::allow();
}

// The message of the Error that `action` throws; empty if it throws none.
inline std::string error_of(const std::function<void()>& action) try {
  action();
  return {};
} catch (const Error& error) {
  return error.what();
}

// A CA and a certificate for loopback, as cert-manager would mount them.
struct Issued {
  static http::Subject subject(Time now, std::vector<std::string> hosts = {}) {
    return {"test", now - std::chrono::hours(1), now + std::chrono::hours(48), std::move(hosts)};
  }

  explicit Issued(Time now = std::chrono::system_clock::now())
      : ca(http::make_authority(subject(now))),
        pair(http::issue(subject(now, {"127.0.0.1"}), ca)) {}

  void mount(const TempDir& folder) const {
    folder.write("ca.crt", ca.certificate_pem);
    folder.write("tls.crt", pair.certificate_pem);
    folder.write("tls.key", pair.key_pem);
  }

  http::KeyPair ca;
  http::KeyPair pair;
};

// On a new connection, so that the certificate is checked. Throws http::Failure.
inline HttpResponse post(int port, const std::string& ca, const std::string& target,
                         const std::string& body, const std::string& method = "POST") {
  const http::Client client({.url = http::Url::parse(fmt::format("https://127.0.0.1:{}", port)),
                             .tls = http::TlsContext::client({.ca_pem = ca})});
  auto response = client.send({.method = method, .target = target, .body = body});
  return {response.status(), response.read_all(std::size_t{1} << 20)};
}

inline admission::ServingOptions by_url() {
  const std::string address = fmt::format("127.0.0.1:{}", free_port());
  return {.bind_address = address, .url = "https://" + address};
}

// Those that docs/reference/rbac.md lists, for the installation `name` in `ns`.
inline Rights webhook_rights(const std::string& name, const std::string& ns) {
  const std::vector<std::string> verbs{"get", "list", "watch", "create", "patch"};
  return {.rules = {{{""}, {"secrets", "services"}, verbs, {name + "-webhook"}}},
          .cluster_rules = {{{"admissionregistration.k8s.io"},
                             {"validatingwebhookconfigurations", "mutatingwebhookconfigurations"},
                             verbs,
                             {fmt::format("{}-webhook.{}", name, ns)}}}};
}

inline std::vector<Rule> tracking_rules() {
  return {{{"apps"},
           {"deployments", "statefulsets", "daemonsets", "replicasets", "controllerrevisions"},
           {"get", "list", "watch"}},
          {{""}, {"pods", "configmaps"}, {"get", "list", "watch"}}};
}

// A configuration outlasts its namespace's test, and could fail another's requests.
class WebhookFixture : public ClusterTest {
 protected:
  ~WebhookFixture() override {
    for (const Kind& kind : {kValidating, kMutating}) {
      client.list(kind, [&](const Object& object) { client.remove(kind, object.key()); });
    }
  }
};

}  // namespace rootward::testing
