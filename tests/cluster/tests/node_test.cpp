// The node stand-in, and Prometheus scraping its Pods.
#include <gmock/gmock.h>

#include <csignal>
#include <set>

#include "rootward/testing/prometheus.hpp"
#include "tests/cluster/tests/pod_fixture.hpp"

namespace rootward::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::StartsWith;
using namespace std::chrono_literals;

class Processes : public NodeTest {
 protected:
  WorkloadOptions server(int replicas = 1) const {
    return {.replicas = replicas,
            .command = {built_program("cluster_test_server"), "serve",
                        "$(ROOTWARD_POD_ADDRESS):8383", folder.path("unready")},
            .container = {
                {"ports", Json::array({{{"name", "web"}, {"containerPort", 8383}}})},
                {"readinessProbe",
                 {{"httpGet", {{"path", "/readyz"}, {"port", "web"}}}, {"failureThreshold", 1}}}}};
  }

  const TempDir folder;
};

TEST_F(NodeTest, EveryKindOfWorkloadRollsOut) {
  for (const std::string tag : {":v1", ":v2"}) {
    const WorkloadOptions options{.image = images::kHealthy + tag, .replicas = 2};
    for (const auto& workload :
         {deployment("d", options), stateful_set("s", options), daemon_set("n", options)}) {
      apply(workload);
    }
    for (const char* name : {"deployment/d", "statefulset/s", "daemonset/n"}) {
      EXPECT_EQ(kubectl({"rollout", "status", name, "--timeout=100s"}).exit_code, 0) << name;
    }
  }
  std::set<std::string> nodes;
  for (const auto& each : ready_pods("app=n", 3)) {
    nodes.insert(each["spec"]["nodeName"].as_string());
    EXPECT_THAT(each["status"]["podIP"].as_string(), StartsWith("198.18."));
    EXPECT_THAT(event_counts(each.name()),
                IsSupersetOf({std::pair{"Scheduled", 1}, {"Pulled", 1}, {"Started", 1}}));
  }
  EXPECT_EQ(nodes.size(), 3U);
}

TEST_F(NodeTest, ImagesChooseWhyAContainerWaitsUntilReleased) {
  struct Case {
    const char* name;
    std::string image;
    const char* reason;
    const char* message;
  };
  const std::vector<Case> cases{
      {"unpullable", images::kUnpullable + std::string(":v2"), "ImagePullBackOff", "not found"},
      {"down", images::kRegistryDown, "ImagePullBackOff", "i/o timeout"},
      {"invalid", images::kInvalid, "InvalidImageName", "must be lowercase"},
      {"config", images::kMissingConfig, "CreateContainerConfigError", "not found"},
      {"crashing", images::kCrashing, "CrashLoopBackOff", "restarting failed container"},
      {"init", images::kCrashingInit, "PodInitializing", ""}};
  for (const auto& each : cases) apply(pod(each.name, {.image = each.image}));
  for (const auto& each : cases) {
    const auto waiting = [&] { return Json(main_of(each.name)["state"]["waiting"]); };
    EXPECT_EVENTUALLY_EQ(waiting()["reason"].string_or(""), each.reason);
    EXPECT_THAT(waiting()["message"].string_or(""), HasSubstr(each.message));
    EXPECT_FALSE(is_ready(each.name));
  }
  EXPECT_EVENTUALLY(status("init")["initContainerStatuses"][0]["restartCount"] == 3);
  EXPECT_EQ(status("init")["phase"], "Pending");
  EXPECT_EVENTUALLY(event_counts("unpullable")["Failed"] ==
                    3 * event_counts("unpullable")["BackOff"]);

  for (const auto& each : cases) cluster.release(key(each.name));
  ready_pods("", cases.size());
}

TEST_F(NodeTest, ACrashingContainerLeavesLogsAndEvents) {
  apply(pod("p", {.image = images::kCrashing}));
  apply(pod("fine", {.pod_annotations = {{annotations::kLog, "own\nlines\n"}}}));
  ASSERT_EVENTUALLY(main_of("p")["restartCount"] == 3);
  EXPECT_EQ(main_of("p")["lastState"]["terminated"]["exitCode"], 1);
  EXPECT_EQ(event_counts("p")["BackOff"], 4);
  EXPECT_EQ(kubectl({"logs", "p", "--previous"}).out,
            "starting main, run 4\nfatal: simulated crash\n");
  EXPECT_EQ(kubectl({"logs", "p", "--tail=1", "--limit-bytes=5"}).out, "fatal");

  ready_pods("app=fine");
  EXPECT_EQ(kubectl({"logs", "fine"}).out, "own\nlines\n");
  EXPECT_THAT(kubectl({"logs", "fine", "--previous"}).err, HasSubstr("previous terminated"));
}

TEST_F(NodeTest, ReadinessCanBeLateOrHeldAndTimesBackdated) {
  apply(pod("held", {.image = images::kNeverReady}));
  apply(pod("slow", {.image = images::kSlow, .pod_annotations = {{annotations::kDelay, "1s"}}}));
  ready_pods("app=slow");
  EXPECT_EQ(event_counts("slow")["Unhealthy"], 1);
  ASSERT_EVENTUALLY(main_of("held")["state"].contains("running"));
  EXPECT_FALSE(is_ready("held"));

  cluster.backdate(key("held"), 2h);
  const auto is_old = [](const Json& time) {
    return parse_time(time.as_string()).value() < Time::clock::now() - 119min;
  };
  ASSERT_EVENTUALLY(is_old(main_of("held")["state"]["running"]["startedAt"]));
  const auto backdated = status("held");
  for (const auto& condition : backdated["conditions"].items()) {
    EXPECT_TRUE(is_old(condition["lastTransitionTime"])) << condition;
  }
  cluster.release(key("held"));
  EXPECT_FALSE(ready_pods("app=held")[0].condition("Ready").contains("reason"));
  EXPECT_EQ(main_of("held")["restartCount"], 0);
}

TEST_F(NodeTest, SchedulingMindsSelectorsAndTaints) {
  const auto scheduled = [&](const char* name) {
    return Json(get(kinds::kPod, name).condition("PodScheduled"));
  };
  const Json selector{{"kubernetes.io/hostname", "node-2"}};
  const Json taint{{"key", "reserved"}, {"effect", "NoSchedule"}};
  const auto set_taints = [&](const Json& taints) {
    client.patch(kinds::kNode, {"", "node-2"}, {{"spec", {{"taints", taints}}}});
  };
  set_taints(Json::array({taint}));
  apply(pod("large", {.image = images::kUnschedulable}));
  apply(pod("tolerant",
            {.pod_spec = {{"nodeSelector", selector}, {"tolerations", Json::array({taint})}}}));
  EXPECT_EQ(ready_pods("app=tolerant")[0]["spec"]["nodeName"], "node-2");
  apply(pod("picky", {.pod_spec = {{"nodeSelector", selector}}}));
  EXPECT_EVENTUALLY(scheduled("large")["reason"] == "Unschedulable");
  EXPECT_EVENTUALLY(scheduled("picky")["reason"] == "Unschedulable");

  set_taints(nullptr);
  cluster.release(key("large"));
  ready_pods("", 3);
}

TEST_F(NodeTest, DeletionCanBeSlowOrHeld) {
  apply(pod("slow", {.image = images::kSlowToTerminate}));
  apply(pod("stuck", {.image = images::kNeverTerminating}));
  ready_pods("", 2);
  const auto asked = Time::clock::now();
  client.remove(kinds::kPod, key("stuck"), {.grace_period = 1s});
  client.remove(kinds::kPod, key("slow"), {.grace_period = 2s});
  ASSERT_EVENTUALLY(!exists(kinds::kPod, "slow"));
  EXPECT_GE(Time::clock::now() - asked, 1s);
  EXPECT_TRUE(get(kinds::kPod, "stuck").deleting());
  cluster.release(key("stuck"));
  EXPECT_EVENTUALLY(!exists(kinds::kPod, "stuck"));
}

TEST_F(NodeTest, PodsThatDoNotRestartFinish) {
  const Json once{{"restartPolicy", "Never"}};
  apply(pod("good", {.image = images::kCompleting, .pod_spec = once}));
  apply(pod("bad", {.command = {"sh", "-c", "exit 3"}, .pod_spec = once}));
  EXPECT_EVENTUALLY(status("good")["phase"] == "Succeeded");
  EXPECT_EVENTUALLY(status("bad")["phase"] == "Failed");
  EXPECT_EQ(main_of("bad")["state"]["terminated"]["exitCode"], 3);
}

TEST_F(NodeTest, AProcessGetsAPodsEnvironmentAndToken) {
  const char* script = R"(env; echo "$1"; cd "$ROOTWARD_SERVICE_ACCOUNT_DIR"; cat namespace; echo
    HOME=$OLDPWD "$0" -s "https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT" \
      --certificate-authority ca.crt --token "`cat token`" auth whoami -o json
    echo finished; exec sleep 600)";
  cluster.service_account(key("worker"));
  const auto made = apply(
      pod("p", {.command = {"sh", "-c", script, find_tool("kubectl"), "$(WHO) $$(WHO) $(UNKNOWN)"},
                .env = {{"WHO", "I am $(POD_NAME)"}},
                .service_account = "worker",
                .pod_spec = {{"hostname", "other"}}}));
  ASSERT_EVENTUALLY(cluster.pod_log(key("p")).ends_with("finished\n"));
  EXPECT_THAT(kubectl({"logs", "p"}).out,
              AllOf(HasSubstr("HOSTNAME=other\n"), HasSubstr("POD_UID=" + made.uid()),
                    HasSubstr("\nI am p $(WHO) $(UNKNOWN)\n" + ns + "\n"),
                    HasSubstr("system:serviceaccount:" + ns + ":worker"),
                    HasSubstr("\"" + made.uid() + "\"")));

  const int pid = cluster.pod_pid(key("p")).value();
  client.remove(kinds::kPod, key("p"), {.grace_period = 0s});
  EXPECT_EVENTUALLY(kill(pid, 0) != 0);
}

TEST_F(Processes, AProcessIsProbedRestartedAndStopped) {
  apply(pod("p", server()));
  apply(pod("absent", {.command = {"/no/such/program"}}));
  const auto address = ready_pods("app=p")[0].annotation(annotations::kAddress).value_or("");
  EXPECT_EQ(address, cluster.pod_address(key("p")));
  EXPECT_EQ(http_get("http://" + address + ":8383/metrics").status, 200);
  EXPECT_EVENTUALLY(main_of("absent")["state"]["waiting"]["reason"] == "CreateContainerError");

  const auto flag = folder.write("unready", "");
  EXPECT_EVENTUALLY(!is_ready("p"));
  std::remove(flag.c_str());
  kill(cluster.pod_pid(key("p")).value(), SIGKILL);
  ASSERT_EVENTUALLY(main_of("p")["restartCount"] == 1 && is_ready("p"));
  EXPECT_EQ(main_of("p")["lastState"]["terminated"]["exitCode"], 137);

  client.remove(kinds::kPod, key("p"));
  ASSERT_EVENTUALLY(!exists(kinds::kPod, "p"));
  EXPECT_EQ(cluster.pod_log(key("p")), "stopping\n");
  EXPECT_EQ(cluster.pod_pid(key("p")), std::nullopt);
}

TEST_F(Processes, PrometheusScrapesWhatAServiceSelects) {
  apply(deployment("web", server(2)));
  apply(deployment("unselected", server()));
  cluster.apply(R"(
apiVersion: v1
kind: Service
metadata: {name: scraped}
spec:
  selector: {app: web}
  ports: [{name: http-metrics, port: 80, targetPort: 8383}, {name: other, port: 81}]
)",
                ns);
  const auto pods = ready_pods("app=web", 2);
  const auto rules = folder.write(
      "rules.yml", "groups: [{name: g, rules: [{record: total, expr: sum(answer)}]}]\n");
  const Prometheus prometheus(cluster, {.ns = ns, .rule_files = {rules}});
  ASSERT_EVENTUALLY_EQ(prometheus.value("total"), 84);
  EXPECT_EQ(prometheus.value("count(up)"), 2);
  const auto samples = prometheus.query("answer{pod='" + pods[0].name() + "'}");
  ASSERT_EQ(samples.size(), 1U);
  EXPECT_THAT(samples[0].labels,
              IsSupersetOf(Labels{
                  {"namespace", ns}, {"exported_namespace", "mine"}, {"service", "scraped"}}));
  EXPECT_THROW(prometheus.query("sum("), Error);
}

}  // namespace
}  // namespace rootward::testing
