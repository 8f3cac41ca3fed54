// `helm upgrade` from the 0.1.0 chart, with a real Prometheus that does as the ServiceMonitor says.
#include <fmt/core.h>
#include "tests/deploy/install_fixture.hpp"

namespace rootward::testing {
namespace {

constexpr const char* kOldChart = "tests/compat/0.1.0/chart";

class Upgrade : public Install {
 protected:
  Json endpoint() const { return get(kMonitorKind, "rootward-metrics")["spec"]["endpoints"][0]; }

  // What prometheus-operator makes of the ServiceMonitor, with the files that it would mount.
  PrometheusOptions as_the_monitor_says() const {
    const Json wanted = endpoint();
    PrometheusOptions options{.ns = ns, .port_name = wanted["port"].as_string()};
    if (!wanted.contains("scheme")) return options;
    const Json& source = wanted["tlsConfig"]["ca"]["secret"];
    const Object secret = get(kSecretKind, source["name"].as_string());
    const std::string ca =
        detail::base64_decode(secret["data"][source["key"].as_string()].as_string());
    options.job = {{"scheme", wanted["scheme"]},
                   {"bearer_token_file", folder.write("token", stage->scraper.token())},
                   {"tls_config",
                    {{"server_name", wanted["tlsConfig"]["serverName"]},
                     {"ca_file", folder.write("ca.crt", ca)}}}};
    return options;
  }

  bool sees_the_tenant(const Prometheus& prometheus) const {
    return prometheus.value(fmt::format(
               "rootward_rollout_status{{workload='web', workload_namespace='{}', pod='{}'}}", shop,
               pods.at(0).name())) == 1;
  }
};

TEST_F(Upgrade, ClosesAWideInstallAndKeepsItsServiceScraped) {
  const std::string values =
      fmt::format("{{image: {{repository: {}}}, namespaces: [{}]}}", images::kProcess, shop);
  cluster.apply_object(restricted_deployment("web"), shop);
  release("install", values, kOldChart);
  ASSERT_NO_FATAL_FAILURE(await_pods("rootward"));
  ASSERT_EVENTUALLY_EQ(endpoint()["port"], "http-metrics");
  const Object service = get(kinds::kService, "rootward-metrics");
  {
    const Prometheus prometheus(cluster, as_the_monitor_says());
    ASSERT_EVENTUALLY(sees_the_tenant(prometheus));
  }

  // Reused values are the old chart's defaults too, so they lack every new key.
  EXPECT_THAT(output_of(helm({"upgrade", "rootward", "--namespace=" + ns, "--reuse-values",
                              "--dry-run=server", "--kubeconfig=" + cluster.kubeconfig()},
                             "{}")),
              HasSubstr("WARNING: secureMetrics.enabled is false"));

  release("upgrade", values);
  ASSERT_NO_FATAL_FAILURE(await_pods("rootward"));
  ASSERT_EVENTUALLY_EQ(endpoint()["port"], "https");
  EXPECT_FALSE(endpoint()["tlsConfig"].contains("insecureSkipVerify"));
  const Object upgraded = get(kinds::kService, "rootward-metrics");
  EXPECT_EQ(upgraded.uid(), service.uid());
  EXPECT_EQ(upgraded["spec"]["clusterIP"], service["spec"]["clusterIP"]);
  EXPECT_EQ(upgraded["spec"]["ports"].size(), 1U);
  const Prometheus prometheus(cluster, as_the_monitor_says());
  EXPECT_EVENTUALLY(sees_the_tenant(prometheus));
  EXPECT_EQ(ask_for_metrics(pods[0], "rootward", "").status(), 401);
  expect_quiet_log();

  release("uninstall");
  EXPECT_EVENTUALLY_EQ(leftovers(), Words());
}

TEST_F(Upgrade, MovesTheGuardToAPortThatAPrivateControlPlaneCanReach) {
  const std::string values =
      fmt::format("{{image: {{repository: {}}}, guard: {{enabled: true}}}}", images::kProcess);
  const auto target_port = [&] {
    return get(kinds::kService, "rootward-webhook")["spec"]["ports"][0]["targetPort"].dump();
  };
  release("install", values, kOldChart);
  ASSERT_NO_FATAL_FAILURE(await_pods("rootward"));
  ASSERT_EQ(target_port(), "9443");

  release("upgrade", values);
  ASSERT_NO_FATAL_FAILURE(await_pods("rootward"));
  EXPECT_EVENTUALLY_EQ(target_port(), "10250");
  EXPECT_EVENTUALLY(
      detail::contains(scrape(pods[0], "rootward"), "\nrootward_webhook_reachable 1\n"));
  expect_guarding(ns);

  release("uninstall");
  EXPECT_EVENTUALLY_EQ(leftovers(), Words());
}

}  // namespace
}  // namespace rootward::testing
