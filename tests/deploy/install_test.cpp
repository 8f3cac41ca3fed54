// The chart, the kustomizations and the sidecar's patch, installed on a real cluster: each right
// must be used, no request refused, and nothing left after uninstalling.
#include <fmt/core.h>
#include <csignal>

#include "rootward/http/server.hpp"
#include "tests/deploy/install_fixture.hpp"

namespace rootward::testing {
namespace {

TEST_F(Install, TheChartWithEveryFeature) {
  const std::string values = fmt::format(R"(image: {{repository: {}}}
namespaces: [{}]
replicaCount: 2
serviceMonitor: {{labels: {{release: prometheus}}}}
leaderElection: {{enabled: true}}
prometheusRule: {{enabled: true}}
dashboard: {{enabled: true}}
networkPolicy: {{enabled: true}}
podDisruptionBudget: {{enabled: true}}
commonLabels: {{team: platform}}
securityContext: {{runAsUser: 1000}}
extraEnv: [{{name: TZ, value: UTC}}]
guard: {{enabled: true}}
rbac:
  owners:
    - {{apiGroup: example.com, resource: stacks}}
    - {{apiGroup: example.com, resource: tenants, clusterScoped: true}}
)",
                                         images::kProcess, shop);
  release("install", values);
  ASSERT_NO_FATAL_FAILURE(await_pods("rootward", 2));
  await_leader();
  const Object tenant = cluster.apply_object(named(kTenantKind, "tenant"));
  expect_tracking("rootward", shop, cluster.apply_object(named(kStackKind, "stack"), shop));
  expect_guarding(shop);
  expect_quiet_log();
  expect_repairs("rootward", true);
  EXPECT_EQ(get(kMonitorKind, "rootward-metrics").label("release"), "prometheus");
  EXPECT_EQ(get(kMonitorKind, "rootward-metrics").label("team"), "platform");
  EXPECT_EQ(get(kinds::kService, "rootward-metrics").label("team"), "platform");
  const Json certificates = get(kSecretKind, "rootward-webhook")["data"];
  EXPECT_TRUE(certificates.contains("tls.crt") && certificates.contains("metrics.crt"));

  // An upgrade keeps what we filled in, and its new Pods look up the Events of recent rollouts.
  cluster.apply_object(owned_by(restricted_deployment("web-tenant"), tenant), shop);
  EXPECT_EVENTUALLY(has_event("default", "RolloutComplete", "tenant"));
  const Key configuration{"", "rootward-webhook." + ns};
  const Json webhooks = client.get(kConfigurationKind, configuration).value()["webhooks"];
  release("upgrade", values + "extraArgs: [--log-level=info]");
  const Object upgraded = client.get(kConfigurationKind, configuration).value();
  EXPECT_EQ(upgraded["webhooks"], webhooks);
  EXPECT_EQ(upgraded.label("app.kubernetes.io/managed-by"), "Helm");
  ASSERT_NO_FATAL_FAILURE(await_pods("rootward", 2));
  expect_exact_rights("rootward", rights_of(release("template", values), {ns, "rootward"}));

  release("uninstall");
  EXPECT_EVENTUALLY_EQ(leftovers(), Words());
}

TEST_F(Install, TheKustomizeBaseInAnyNamespace) {
  const std::string path = overlay("base", {}, "");
  kubectl({"apply", "-k", path});
  ASSERT_NO_FATAL_FAILURE(await_pods("rootward"));
  expect_tracking("rootward", ns);
  expect_repairs("rootward", false);
  expect_exact_rights("rootward", rights_of(kubectl({"kustomize", path}), {ns, "rootward"}));
  expect_quiet_log();

  kubectl({"delete", "-k", path});
  EXPECT_EVENTUALLY_EQ(leftovers(), Words());
}

TEST_F(Install, KustomizeForTheClusterWithEveryFeature) {
  // Earlier tests' owners are none of this installation's business.
  output_of(cluster.kubectl({"delete", "stacks,tenants", "--all", "-A", "--cascade=foreground"}));
  const std::string path = overlay("cluster", {"leader-election", "secure-metrics", "guard"}, ns);
  const std::string objects = output_of(run({find_tool("kustomize"), "build", path}));
  kubectl({"apply", "-f-"}, objects);
  ASSERT_NO_FATAL_FAILURE(await_pods("rootward"));
  await_leader();
  expect_tracking("rootward", shop);
  expect_guarding(shop);
  expect_quiet_log();
  expect_repairs("rootward", true);
  expect_exact_rights("rootward", rights_of(objects, {ns, "rootward"}));

  kubectl({"delete", "-k", path});
  EXPECT_EVENTUALLY_EQ(leftovers(), Words());
}

TEST_F(Install, TheSidecarOutlastsATakenPortAndACrash) {
  cluster.service_account({ns, "account"});
  cluster.apply_object(restricted_deployment("op", {.service_account = "account"}), ns);
  const std::string rules = sidecar_file("rbac.yaml", "op", "account");
  kubectl({"apply", "-f-"}, rules);
  std::string patch = sidecar_file("patch.yaml", "op", "account");
  patch.replace(patch.find("image: rootward"), 15, fmt::format("image: {}", images::kProcess));
  kubectl(
      {"patch", "deployment/op", "--type=json", "--patch-file", folder.write("patch.yaml", patch)});

  std::string address;
  ASSERT_EVENTUALLY([&] {
    for (const Object& pod : list(kinds::kPod, ns)) address += cluster.pod_address(pod.key());
    return !address.empty();
  }());
  {
    const http::Server squatter([](const auto&) { return http::ServerResponse{}; },
                                {.address = {address, 18383}});
    ASSERT_NO_FATAL_FAILURE(await_pods("op"));
    ASSERT_EVENTUALLY(detail::contains(logs(), "exited with 2, and starts again"));
  }
  const int parent = cluster.pod_pid(pods[0].key(), "rootward").value();
  ASSERT_EVENTUALLY(!scrape(pods[0], "op").empty());
  int child = 0;
  std::ifstream(fmt::format("/proc/{}/task/{}/children", parent, parent)) >> child;
  ASSERT_GT(child, 0);
  kill(child, SIGKILL);
  EXPECT_EVENTUALLY(detail::contains(logs(), "ended by signal 9, and starts again"));
  ASSERT_EVENTUALLY(!scrape(pods[0], "op").empty());

  expect_tracking("op", ns);
  expect_repairs("op", false);
  expect_exact_rights("op", rights_of(rules, {ns, "account"}));
  const Object pod = get(kinds::kPod, pods[0].name());
  EXPECT_EQ(pod["spec"]["containers"][0]["name"], "main");
  EXPECT_EQ(pod.condition("Ready")["status"], "True");
  EXPECT_EQ(cluster.pod_pid(pod.key(), "rootward"), parent) << "its container restarted";

  kubectl({"delete", "-f-"}, rules);
  kubectl({"delete", "deployment/op", "serviceaccount/account"});
  EXPECT_EVENTUALLY_EQ(leftovers(), Words());
  EXPECT_THAT(logs(), HasSubstr("stopping"));
}

TEST_F(Install, TheStatusRoleIsEnoughForADiagnosis) {
  const Account account = cluster.service_account({ns, "ci"});
  kubectl({"apply", "-f", source_path("deploy/status-role.yaml")});
  kubectl({"create", "rolebinding", "ci", "--clusterrole=rootward-status",
           "--serviceaccount=" + ns + ":ci"});
  ASSERT_EVENTUALLY(kubectl({"auth", "can-i", "list", "pods", "--as=" + account.user()}) ==
                    "yes\n");
  const Arguments command{
      built_program("rootward"), "status",       "--watch",           "--log-lines=5",
      "--dependency-timeout=1s", "--kubeconfig", account.kubeconfig()};
  EXPECT_EQ(run(command).exit_code, 4);
  cluster.apply_object(restricted_deployment("slow", {.image = images::kNeverReady}), ns);
  const Process watch(command);
  ASSERT_EVENTUALLY(detail::contains(watch.out(), "waiting for health checks"));
  cluster.apply_object(restricted_deployment("web", {.image = images::kCrashing}), ns);
  EXPECT_EQ(watch.wait(), 1) << watch.err();
  EXPECT_THAT(watch.out(), HasSubstr("simulated crash"));

  std::string release = named(kinds::kDeployment, "slow").dump();
  for (const Kind& kind : std::vector<Kind>{{"batch/v1", "Job"},
                                            {"batch/v1", "CronJob"},
                                            {"v1", "PersistentVolumeClaim"},
                                            {"v1", "Service"},
                                            {"networking.k8s.io/v1", "Ingress"},
                                            {"autoscaling/v2", "HorizontalPodAutoscaler"},
                                            {"policy/v1", "PodDisruptionBudget"},
                                            {"v1", "ConfigMap"},
                                            {"v1", "ServiceAccount"},
                                            {"networking.k8s.io/v1", "NetworkPolicy"},
                                            {"rbac.authorization.k8s.io/v1", "Role"},
                                            {"rbac.authorization.k8s.io/v1", "RoleBinding"}}) {
    release += "\n" + named(kind, "awaited").dump();
  }
  const Process of_release(
      {built_program("rootward"), "status", "--watch", "-f-", "--kubeconfig", account.kubeconfig()},
      {.input = release});

  std::set<Right> granted;
  const Object role =
      client.get({"rbac.authorization.k8s.io/v1", "ClusterRole"}, {"", "rootward-status"}).value();
  for (const Json& rule : role["rules"].items()) add_rights(granted, ns, rule);
  EXPECT_EVENTUALLY_EQ(unused(granted), std::set<Right>()) << of_release.err();
  std::vector<Right> refused = audited(true);
  // With no target, it looks at each custom kind too, and warns of those that it may not list.
  std::erase_if(refused, [](const Right& right) {
    return right.verb == "list" && detail::contains(right.group, ".") &&
           !right.group.ends_with(".k8s.io");
  });
  EXPECT_THAT(refused, IsEmpty());
}

TEST(Supervise, OutlastsABadFlagAndStopsWithExitZero) {
  Process sidecar({built_program("rootward"), "sidecar", "--wrong", "--supervise"});
  ASSERT_EVENTUALLY(detail::contains(sidecar.err(), "exited with 2, and starts again"));
  EXPECT_THAT(sidecar.err(), HasSubstr("--wrong"));
  EXPECT_EQ(sidecar.terminate(), 0);
}

}  // namespace
}  // namespace rootward::testing
