// Runs an operator or the sidecar as a process, by URL or in Pods behind the Service.
#pragma once

#include <fmt/core.h>
#include "rootward/testing/prometheus.hpp"
#include "tests/admission/fixture.hpp"

namespace rootward::testing {

using detail::contains;
using ::testing::AllOf;

inline const Kind kGreeting("samples.example.com/v1", "Greeting");

class Programs : public WebhookFixture {
 protected:
  static void SetUpTestSuite() { shared_cluster().apply_object(crd(kGreeting)); }

  static Rights rights(const std::string& ns) {
    Rights all = webhook_rights("op", ns);
    for (const Rule& rule : tracking_rules()) all.rules.push_back(rule);
    return all;
  }

  void start(Arguments command, bool in_pod, int replicas = 1) {
    const auto address = [&](int port) {
      return in_pod ? fmt::format("$(ROOTWARD_POD_ADDRESS):{}", port)
                    : fmt::format("127.0.0.1:{}", free_port());
    };
    const std::string webhooks = address(9443);
    metrics_ = address(8383);
    probes_ = address(8384);
    command.insert(command.end(), {"--service=false", "--webhook-bind-address=" + webhooks,
                                   "--metrics-bind-address=" + metrics_,
                                   "--health-probe-bind-address=" + probes_});
    if (in_pod) {
      const Json ready{{"httpGet", {{"path", "/readyz"}, {"port", 8384}}}, {"periodSeconds", 1}};
      apply(deployment("op", {.replicas = replicas,
                              .command = command,
                              .service_account = pod_account,
                              .container = {{"readinessProbe", ready}}}));
      const std::string host = cluster.pod_address(ready_pods("app=op", replicas)[0].key());
      metrics_ = host + ":8383";
    } else {
      command.insert(command.end(), {"--name=op", "--webhook-url=https://" + webhooks,
                                     "--kubeconfig=" + account.kubeconfig()});
      process.emplace(command);
      webhook_port = http::Address::parse(webhooks).port;
      ASSERT_EVENTUALLY(http_get("http://" + probes_ + "/readyz").status == 200) << process->err();
    }
  }

  Json zone(const std::string& name, const char* image = images::kHealthy) const {
    Json set = owned_by(stateful_set(name, {.image = image, .replicas = 2}), root);
    return set.set({"metadata", "labels", "rootward.io/guard"}, "deny");
  }
  // Leaves "a" rolling beside "b".
  void add_zones() const {
    apply(zone("a"));
    apply(zone("b"));
    ASSERT_EQ(kubectl({"rollout", "status", "sts/a", "sts/b"}).exit_code, 0);
    ASSERT_EVENTUALLY(kubectl({"apply", "-f-"}, zone("a", images::kNeverReady).dump()).exit_code ==
                      0);
    ASSERT_EVENTUALLY(contains(shrink_b().err, "/a, a sibling under ConfigMap/db, is rolling out"));
  }
  RunResult shrink_b() const {
    return kubectl({"scale", "sts/b", "--replicas=1", "--dry-run=server"});
  }
  RunResult greet(const std::string& text) const {
    return kubectl({"apply", "-f-"}, named(kGreeting, "g").set({"spec", "text"}, text).dump());
  }
  std::string scrape() const { return http_get("http://" + metrics_ + "/metrics").body; }

  std::optional<double> metric(std::string_view name, const Labels& labels = {}) const {
    return sample_value(scrape(), name, labels);
  }
  int probe(const char* path, const HttpOptions& options = {}) const {
    return http_get("http://" + probes_ + path, options).status;
  }
  Key configuration_key() const { return {"", "op-webhook." + ns}; }
  Object configuration() const { return client.get(kValidating, configuration_key()).value(); }
  std::string authority() const {
    return detail::base64_decode(get(kSecret, "op-webhook")["data"]["ca.crt"].as_string());
  }

  const Account account = cluster.service_account(key("op"), rights(ns));
  const Object root = apply(named(kinds::kConfigMap, "db"));
  std::optional<Process> process;
  std::string pod_account = "op";
  int webhook_port = 9443;

 private:
  std::string metrics_;
  std::string probes_;
};

}  // namespace rootward::testing
