// The operator's main job, with it running as the Pod of its own Deployment.
#include "installation.hpp"

namespace sample {
namespace {

using rw::Json;

// The local cluster runs no containers, but it runs a Pod of this image as a process.
rw::Object run_as_pod(const rw::testing::Cluster& cluster, const std::string& ns) {
  const Json container = {
      {"name", "operator"},
      {"image", "rootward.test/process"},
      {"command",
       Json::array({SAMPLE_PROGRAM, "--metrics-bind-address=$(ROOTWARD_POD_ADDRESS):8383",
                    "--health-probe-bind-address=$(ROOTWARD_POD_ADDRESS):8384"})},
      {"args",
       Json::array({"--leader-elect", "--webhook-bind-address=$(ROOTWARD_POD_ADDRESS):10250"})}};
  const Json patch = {
      {"spec", {{"template", {{"spec", {{"containers", Json::array({container})}}}}}}}};
  const auto patched = cluster.kubectl(
      {"patch", "--local", "--filename=-", "--output=json", "--patch", patch.dump()},
      manifest("deploy/deployment.yaml"));
  return cluster.apply(patched.out, ns).at(0);
}

void allow_webhooks(const rw::testing::Cluster& cluster, const std::string& ns) {
  constexpr std::string_view kBlank = "NAMESPACE";
  std::string rules = manifest("deploy/webhook-rbac.yaml");
  for (auto at = rules.find(kBlank); at != std::string::npos; at = rules.find(kBlank, at))
    rules.replace(at, kBlank.size(), ns);
  cluster.apply(rules);
}

TEST(Operator, ReconcilesAnAppAndServesItsVerdictBehindAnOwnedService) {
  const rw::testing::Cluster cluster;
  const rw::Client& client = cluster.client();
  const Installation installed(cluster);
  allow_webhooks(cluster, installed.ns);
  const rw::Object root = run_as_pod(cluster, installed.ns);
  const auto log = [&] {
    return cluster.kubectl({"logs", "-n", installed.ns, "deployment/sample-operator"}).out;
  };

  ASSERT_EQ(cluster
                .kubectl({"rollout", "status", "-n", installed.ns, "deployment/sample-operator",
                          "--timeout=90s"})
                .exit_code,
            0)
      << log();
  // The Service's endpoints can lag the rollout, and until then the webhooks fail closed.
  const std::string invalid = R"({"apiVersion": "samples.rootward.io/v1", "kind": "App",
    "metadata": {"name": "a"}, "spec": {"processes": [{"name": "a-headless", "image": "a"}]}})";
  ASSERT_TRUE(wait_until([&] {
    return cluster.kubectl({"create", "-n", installed.ns, "--dry-run=server", "-f-"}, invalid)
               .err.find("needs another name") != std::string::npos;
  })) << log();
  const rw::Key app = cluster.apply(manifest("example.yaml"), installed.ns).at(0).key();
  ASSERT_TRUE(wait_until([&] {
    return client.get(kApp, app).value().condition("Ready")["status"] == "True";
  })) << log();

  std::optional<rw::Object> service;
  ASSERT_TRUE(wait_until([&] {
    service = client.get({"v1", "Service"}, {installed.ns, "sample-operator-metrics"});
    return service.has_value();
  })) << log();
  EXPECT_EQ(service.value().controller().value().uid, root.uid());

  std::string address;
  client.list({"v1", "Pod"},
              [&](const rw::Object& pod) {
                if (pod.name().starts_with("sample-operator-"))
                  address = cluster.pod_address(pod.key());
              },
              {.ns = installed.ns});
  EXPECT_TRUE(wait_until([&] {
    return rw::testing::sample_value(
               rw::testing::http_get("http://" + address + ":8383/metrics").body,
               "rootward_rollout_status", {{"workload", "store-web"}, {"phase", "complete"}}) == 1;
  })) << log();
}

}  // namespace
}  // namespace sample
