// An operator and the sidecar as processes, called by URL and through the Service, under kubectl.
#include <fmt/core.h>
#include <algorithm>
#include <csignal>

#include "rootward/base/environment.hpp"
#include "rootward/testing/prometheus.hpp"
#include "tests/admission/programs_fixture.hpp"

namespace rootward::testing {
namespace {

class Routes : public Programs, public ::testing::WithParamInterface<bool> {};

INSTANTIATE_TEST_SUITE_P(Programs, Routes, ::testing::Bool(), [](const auto& route) {
  return route.param ? "ThroughTheService" : "ByUrl";
});

TEST_P(Routes, KubectlMeetsEveryWebhook) {
  start({built_program("admission_test_operator")}, GetParam());
  ASSERT_EVENTUALLY(contains(greet(std::string(81, 'x')).err, "spec.text is over 80 bytes"));
  EXPECT_THAT(greet("throw").err, HasSubstr("out of ideas"));
  EXPECT_EQ(greet("hello").exit_code, 0);
  add_zones();
  EXPECT_EQ(get(kinds::kStatefulSet, "a").label("example.com/stamped"), "yes");

  const auto mutated =
      AllOf(HasSubstr("Warning: mutated StatefulSet"), HasSubstr("Warning: validated StatefulSet"));
  const auto denied = HasSubstr("denied the request: rollout guard: StatefulSet " + ns + "/a");
  const std::string next = zone("b", "rootward.test/healthy:v2").dump();
  const std::string shrink = R"({"spec": {"replicas": 1}})";
  EXPECT_THAT(kubectl({"apply", "-f-"}, next).err, AllOf(mutated, denied));
  EXPECT_THAT(kubectl({"apply", "--server-side", "--force-conflicts", "-f-"}, next).err, denied);
  EXPECT_THAT(kubectl({"patch", "sts/b", "-p", shrink}).err, AllOf(mutated, denied));
  EXPECT_THAT(kubectl({"patch", "sts/b", "-p", shrink, "--dry-run=server"}).err,
              AllOf(mutated, denied, HasSubstr("in a dry run")));
  EXPECT_THAT(kubectl({"scale", "sts/b", "--replicas=1"}).err,
              AllOf(HasSubstr("Warning: validated Scale"), denied));
  const RunResult undone = kubectl({"rollout", "undo", "sts/a"});
  EXPECT_EQ(undone.exit_code, 0);
  EXPECT_THAT(undone.err, mutated);

  const std::string metrics = scrape();
  const std::string greeting = R"(webhook="/validate-samples-example-com-v1-greeting"})";
  for (const std::string& series : std::vector<std::string>{
           R"(rootward_admission_decisions_total{decision="deny",rule="sibling"})",
           R"(rootward_admission_decisions_total{decision="allow",rule="revert"})",
           R"(_decisions_total{decision="allow",rule="validate-samples-example-com-v1-greeting"})",
           "\nrootward_webhook_certificate_expiration_timestamp_seconds ",
           "\ncontroller_runtime_webhook_panics_total 1\n",
           "controller_runtime_webhook_requests_total{code=\"500\"," + greeting + " 0\n",
           "controller_runtime_webhook_latency_seconds_count{code=\"200\"," + greeting,
           "controller_runtime_webhook_requests_in_flight{" + greeting + " 0\n"}) {
    EXPECT_THAT(metrics, HasSubstr(series));
  }
}

// The operator does not call track_rollouts(), so the guard makes its own tracker from the same
// list of namespaces that the webhooks are registered for.
TEST_F(Programs, AGuardWithoutTrackingRegistersOnlyForItsNamespace) {
  start({built_program("admission_test_operator"), "--namespace=" + ns}, false);
  const auto selector_of = [&](const char* name) {
    const Object stored = client.get(kValidating, configuration_key()).value_or(Object());
    for (const Json& entry : stored["webhooks"].items()) {
      if (entry["name"] == name) return Json(entry["namespaceSelector"]);
    }
    return Json(nullptr);
  };
  const Json ours{
      {"key", "kubernetes.io/metadata.name"}, {"operator", "In"}, {"values", Json::array({ns})}};
  const Json only_ours{{"matchExpressions", Json::array({ours})}};
  EXPECT_EVENTUALLY_EQ(selector_of("guard.rootward.io"), only_ours);
  EXPECT_EVENTUALLY_EQ(selector_of("guard-scale.rootward.io"), only_ours);
}

TEST_F(Programs, AStoppedOperatorBlocksNeitherItsOwnPodNorOtherWorkloads) {
  start({built_program("admission_test_operator")}, true, 2);
  ASSERT_EVENTUALLY(contains(greet(std::string(81, 'x')).err, "over 80 bytes"));
  const Object op = get(kinds::kDeployment, "op");
  for (const Kind& kind : {kinds::kService, kSecret}) {
    EXPECT_EQ(get(kind, "op-webhook").controller().value().uid, op.uid());
  }
  ASSERT_EQ(kubectl({"scale", "deploy/op", "--replicas=0"}).exit_code, 0);
  ASSERT_EVENTUALLY(list(kinds::kPod).empty());
  EXPECT_THAT(greet("hello").err, HasSubstr("failed calling webhook"));
  apply(stateful_set("unrelated"));
  ready_pods("app=unrelated");
  ASSERT_EQ(kubectl({"scale", "deploy/op", "--replicas=1"}).exit_code, 0);
  ASSERT_EVENTUALLY(greet("hello").exit_code == 0);

  client.remove(kinds::kDeployment, op.key());
  ASSERT_EVENTUALLY(list(kinds::kPod, "app=op").empty() && !exists(kSecret, "op-webhook") &&
                    !exists(kinds::kService, "op-webhook"));
  const RunResult result = run({built_program("rootward"), "uninstall", "op", "-n", ns,
                                "--kubeconfig", cluster.kubeconfig()});
  EXPECT_EQ(result.out,
            fmt::format("MutatingWebhookConfiguration/op-webhook.{} "
                        "deleted\nValidatingWebhookConfiguration/op-webhook.{} deleted\n",
                        ns, ns));
  EXPECT_EVENTUALLY(greet(std::string(81, 'x')).exit_code == 0);
}

TEST_F(Programs, TheSidecarGuardsWhatItsGaugesLeaveOutAndBlocksNothingWhenDead) {
  start({built_program("rootward"), "sidecar", "--guard", "-l", "no=such", "--root-kind=Job"},
        false);
  add_zones();
  EXPECT_THAT(scrape(), Not(HasSubstr("workload=\"a\"")));
  // The guard and the gauges share their watches, by the API server's own count.
  for (const char* resource : {"pods", "statefulsets"}) {
    const auto watches = [&] {
      return find_samples(kubectl({"get", "--raw=/metrics"}).out, "apiserver_longrunning_requests",
                          {{"resource", resource}, {"verb", "WATCH"}, {"scope", "namespace"}});
    };
    EXPECT_EVENTUALLY_EQ(watches().at(0).value, 1.0) << resource;
  }

  const auto series = [&] { return std::ranges::count(scrape(), '\n'); };
  const std::string ca = authority();
  series();
  const auto before = series();
  for (int i = 0; i < 100; ++i) {
    ASSERT_EQ(post(webhook_port, ca,
                   fmt::format("/guard/{}", detail::stable_hash(fmt::format("{}", i))), "{}")
                  .status,
              404);
  }
  EXPECT_THAT(scrape(), Not(HasSubstr("/guard/")));
  EXPECT_LT(series(), before + 10);  // the client's own counters may meet a new status meanwhile

  process->signal(SIGSTOP);
  EXPECT_EQ(shrink_b().exit_code, 0);
  process->signal(SIGCONT);
  EXPECT_EVENTUALLY(shrink_b().exit_code == 1);
  EXPECT_EQ(process->terminate(), 0);
  EXPECT_EQ(shrink_b().exit_code, 0);
  EXPECT_EQ(kubectl({"set", "image", "sts/b", "main=other"}).exit_code, 0);
}

TEST_F(Programs, TheGuardTakesNoTrackedKindForASibling) {
  start({built_program("rootward"), "sidecar", "--guard", "--track=pods,absent.example.com"},
        false);
  Json lone = owned_by(pod("lone", {.image = images::kNeverReady}), root);
  apply(lone.set({"metadata", "labels", "rootward.io/guard"}, "deny"));
  ASSERT_EVENTUALLY(metric("rootward_rollout_active", {{"workload", "lone"}}) == 1);
  add_zones();  // the guard lets "a" roll, and then holds "b" for it
}

TEST_F(Programs, AnOverrideSetByItselfIsAuditedOnlyWhenItLetsAChangeThrough) {
  start({built_program("rootward"), "sidecar", "--guard"}, false);
  add_zones();
  ASSERT_EQ(kubectl({"annotate", "sts/b", "rootward.io/guard-override=incident 7"}).err, "");
  EXPECT_THAT(process->err(), Not(HasSubstr("overridden")));
  EXPECT_EQ(kubectl({"scale", "sts/b", "--replicas=1"}).err, "");
  EXPECT_THAT(process->err(), AllOf(HasSubstr("overridden"), HasSubstr("incident 7")));
  EXPECT_THAT(kubectl({"scale", "sts/b", "--replicas=0"}).err, HasSubstr("is used or expired"));
}

TEST_F(Programs, ASidecarWithoutRightsIsReadyAndNamesThem) {
  cluster.revoke_all(account);
  cluster.grant(account, {tracking_rules()});
  start({built_program("rootward"), "sidecar", "--guard"}, true);
  const Key pod = ready_pods("app=op")[0].key();
  EXPECT_THAT(cluster.pod_log(pod), HasSubstr("may not get secrets"));
  EXPECT_EVENTUALLY_EQ(metric("rootward_webhook_reachable"), 0);
  cluster.grant(account, rights(ns));
  add_zones();  // under the name of its Deployment
  EXPECT_EVENTUALLY_EQ(metric("rootward_webhook_reachable"), 1);
}

TEST_F(Programs, TheSampleDefaultsAndValidatesAppsAndRollsTheirProcessesInTurn) {
  const Kind app_kind("samples.rootward.io/v1", "App");
  for (const char* file : {"crd.yaml", "rbac.yaml", "webhook-rbac.yaml"}) {
    std::string text =
        detail::read_file(source_path(fmt::format("samples/operator/deploy/{}", file)), file);
    for (std::size_t at = 0; (at = text.find("NAMESPACE")) != std::string::npos;) {
      text.replace(at, std::string_view("NAMESPACE").size(), ns);
    }
    cluster.apply(text, ns);
  }
  pod_account = "sample-operator";
  start({built_program("sample-operator")}, true);

  const Json clashing = Json::array({{{"name", "db-headless"}, {"image", "db"}}});
  const std::string clash = named(app_kind, "clash").set({"spec", "processes"}, clashing).dump();
  EXPECT_EVENTUALLY(detail::contains(kubectl({"create", "--dry-run=server", "-f-"}, clash).err,
                                     "needs another name"));

  const auto send = [&](const char* image, const Json& mounts = Json::array()) {
    const Json claim = Json::parse(R"({"metadata": {"name": "data"}, "spec": {
        "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}})");
    const Json web{{"name", "web"}, {"image", image}, {"port", 8080}, {"volumeMounts", mounts}};
    const Json worker{{"name", "worker"},
                      {"image", image},
                      {"port", 8080},
                      {"type", "StatefulSet"},
                      {"volumeClaimTemplates", Json::array({claim})}};
    const Json spec{{"guard", true}, {"processes", Json::array({web, worker})}};
    return kubectl({"apply", "-f-"}, named(app_kind, "store").set("spec", spec).dump());
  };
  const auto phases = [&] {
    const Object app = get(app_kind, "store");
    const Json& processes = app["status"]["processes"];
    if (app["status"]["observedGeneration"] != app.generation()) return std::string();
    return processes[0]["phase"].string_or("") + " " + processes[1]["phase"].string_or("");
  };
  const auto worker_image = [&] {
    const Object set = get(kinds::kStatefulSet, "store-worker");
    return set["spec"]["template"]["spec"]["containers"][0]["image"].string_or("");
  };
  ASSERT_EVENTUALLY(
      contains(send(images::kHealthy, Json::array({{{"name", "x"}, {"mountPath", "/x"}}})).err,
               "mounts \"x\", which is not among its volumeClaimTemplates"));
  ASSERT_EQ(send(images::kHealthy).exit_code, 0);
  EXPECT_EQ(get(app_kind, "store")["spec"]["processes"][1]["volumeMounts"][0]["mountPath"],
            "/mnt/data");
  ASSERT_EVENTUALLY_EQ(phases(), "complete complete");

  ASSERT_EQ(send(images::kNeverReady).exit_code, 0);
  ASSERT_EVENTUALLY_EQ(phases(), "progressing waiting");
  EXPECT_THAT(get(app_kind, "store")["status"]["processes"][1]["message"].string_or(""),
              HasSubstr("/store-web"));
  EXPECT_EQ(worker_image(), images::kHealthy);
  EXPECT_EVENTUALLY([&] {
    for (const Object& pod : list(kinds::kPod, "samples.rootward.io/process=web"))
      cluster.release(pod.key());
    return phases() == "complete progressing";
  }());
  EXPECT_EQ(worker_image(), images::kNeverReady);
}

TEST_F(Programs, OutsideAPodTheGuardNeedsANameAndSaysThatItNeedsAUrl) {
  Arguments command{built_program("rootward"),
                    "sidecar",
                    "--guard",
                    "--metrics-bind-address=0",
                    "--health-probe-bind-address=0",
                    "--kubeconfig",
                    account.kubeconfig()};
  const RunResult nameless = run(command);
  EXPECT_EQ(nameless.exit_code, 2);
  EXPECT_THAT(nameless.err, HasSubstr("--guard needs --name"));
  command.emplace_back("--name=op");
  const Process named_only(command);
  EXPECT_EVENTUALLY(contains(named_only.err(), "needs --webhook-url"));
  EXPECT_TRUE(named_only.running());
}

}  // namespace
}  // namespace rootward::testing
