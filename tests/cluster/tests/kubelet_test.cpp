// The node stand-in does what a kubelet does when Pods and nodes go wrong.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "rootward/base/strings.hpp"
#include "tests/cluster/tests/pod_fixture.hpp"

namespace rootward::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using namespace std::chrono_literals;

class Kubelet : public NodeTest {
 protected:
  std::string waiting(std::string_view name, std::string_view field = "reason") const {
    return main_of(name)["state"]["waiting"][field].string_or("");
  }
  Json last_run(std::string_view name) const { return main_of(name)["lastState"]["terminated"]; }

  static Labels quick(Labels more = {}) {
    more.insert({{annotations::kDelay, "1s"}, {annotations::kBackOff, "500ms"}});
    return more;
  }
};

TEST_F(Kubelet, AContainerWithNoProbeIsReadyWheneverItRuns) {
  apply(pod("bare", {.image = images::kNeverReady, .readiness_probe = false}));
  apply(pod("exiting", {.image = images::kExiting,
                        .pod_annotations = quick({{annotations::kTerminationMessage, "last words"},
                                                  {annotations::kExitCode, "7"}}),
                        .readiness_probe = false}));
  apply(pod("later",
            {.image = images::kCrashingLater, .pod_annotations = {{annotations::kDelay, "1h"}}}));
  ready_pods("app=later");
  end_delay("app=later");
  ready_pods("app=bare");
  EXPECT_EVENTUALLY(waiting("exiting") == "CrashLoopBackOff");
  EXPECT_EVENTUALLY(main_of("exiting")["restartCount"].int_or(0) >= 2 && is_ready("exiting"));
  EXPECT_EVENTUALLY(last_run("exiting")["message"] == "last words");
  EXPECT_EQ(last_run("exiting")["exitCode"], 7);
  EXPECT_EVENTUALLY(main_of("later")["restartCount"] == 3);
  EXPECT_THAT(waiting("later", "message"), HasSubstr("back-off 5m"));
  EXPECT_FALSE(is_ready("later"));
}

TEST_F(Kubelet, APullErrorAlternatesWithItsBackOffAndOutlastsARetry) {
  const std::map<std::string, std::string> reasons{
      {images::kWrongPlatform, "ErrImagePull"},
      {images::kUnsigned, "SignatureValidationFailed"},
      {images::kRegistryUnavailable, "RegistryUnavailable"}};
  const auto name_of = [](const std::string& image) { return image.substr(image.find('/') + 1); };
  for (const auto& [image, reason] : reasons) {
    apply(pod(name_of(image),
              {.image = image,
               .pod_annotations = {{annotations::kDelay, "0"}, {annotations::kBackOff, "1s"}}}));
  }
  apply(pod("old",
            {.image = images::kUnpullable, .pod_annotations = {{annotations::kKubelet, "1.31"}}}));
  apply(pod("short", {.image = images::kShortName, .pod_annotations = quick()}));
  apply(pod("retried", {.image = images::kPulledOnRetry,
                        .pod_annotations = quick({{annotations::kDelay, "1h"}})}));
  apply(pod("pulled", {.image = images::kPulledOnRetry, .pod_annotations = quick()}));

  for (const auto& each : reasons) {
    const auto name = name_of(each.first);
    EXPECT_EVENTUALLY(detail::contains(
        waiting(name, "message"),
        fmt::format("Back-off pulling image \"{}\": {}: ", each.first, each.second)));
    EXPECT_EVENTUALLY_EQ(waiting(name), each.second);
  }
  EXPECT_THAT(waiting("wrong-platform", "message"), HasSubstr("no match for platform"));
  EXPECT_EVENTUALLY_EQ(waiting("old", "message"),
                       "Back-off pulling image \"rootward.test/unpullable\"");
  EXPECT_EVENTUALLY(event_counts("short")["InspectFailed"] > 1);
  EXPECT_EQ(waiting("short"), "ImageInspectError");
  EXPECT_EVENTUALLY(event_counts("retried")["Pulling"] == 2);
  EXPECT_EQ(waiting("retried"), "ImagePullBackOff");
  ready_pods("app=pulled");
  EXPECT_EQ(event_counts("pulled")["Pulled"], 1);
}

TEST_F(Kubelet, ProbesHoldBackAndKill) {
  const Json impatient{
      {"tcpSocket", {{"port", 80}}}, {"periodSeconds", 1}, {"failureThreshold", 2}};
  const Labels late{{annotations::kDelay, "1h"}};
  apply(pod("dead", {.image = images::kKilledByLiveness,
                     .pod_annotations = {{annotations::kProbeOutput, "no pulse"}}}));
  apply(pod("starting",
            {.image = images::kSlowStart, .pod_annotations = late, .readiness_probe = false}));
  apply(pod("started", {.image = images::kSlowStart, .pod_annotations = quick()}));
  apply(pod("too-slow", {.image = images::kSlowStart,
                         .pod_annotations = late,
                         .container = {{"startupProbe", impatient}}}));
  apply(pod("init", {.image = images::kSlowInit, .pod_annotations = late}));

  EXPECT_EVENTUALLY(last_run("dead")["exitCode"] == 0);
  auto messages = event_counts("dead", "message");
  EXPECT_GT(messages["Liveness probe failed: no pulse"], 1);
  EXPECT_GT(messages["Container main failed liveness probe, will be restarted"], 0);
  EXPECT_EVENTUALLY(event_counts("too-slow", "message")
                        .contains("Container main failed startup probe, will be restarted"));
  ready_pods("app=started");
  ASSERT_EVENTUALLY(main_of("starting")["state"].contains("running"));
  EXPECT_EQ(main_of("starting")["started"], false);
  EXPECT_FALSE(is_ready("starting"));
  ASSERT_EVENTUALLY(status("init")["initContainerStatuses"][0]["state"].contains("running"));
  EXPECT_EQ(waiting("init"), "PodInitializing");
}

TEST_F(Kubelet, GatesAndVolumesHoldAPodBack) {
  apply(pod("lb", {.pod_spec = {
                       {"readinessGates", Json::array({{{"conditionType", "lb.example/up"}}})}}}));
  apply(pod("queued", {.pod_spec = {{"schedulingGates", Json::array({{{"name", "queue"}}})}}}));
  apply(pod("volume", {.image = images::kMultiAttach, .pod_annotations = quick()}));
  const auto set_gate = [&](const char* value) {
    const Json gate{{"type", "lb.example/up"}, {"status", value}};
    client.patch(kinds::kPod, key("lb"), {{"status", {{"conditions", Json::array({gate})}}}},
                 {.type = PatchType::Strategic, .subresource = "status"});
  };
  EXPECT_EVENTUALLY_EQ(
      condition("lb", "Ready")["message"].string_or(""),
      R"(corresponding condition of pod readiness gate "lb.example/up" does not exist.)");
  set_gate("False");
  EXPECT_EVENTUALLY(condition("lb", "Ready")["message"].string_or("").ends_with("but False"));
  EXPECT_EVENTUALLY(event_counts("volume")["FailedMount"] > 1);
  EXPECT_EQ(event_counts("volume")["FailedAttachVolume"], 1);
  EXPECT_EQ(waiting("volume"), "ContainerCreating");
  EXPECT_EQ(condition("volume", "PodReadyToStartContainers")["status"], "False");
  EXPECT_EQ(condition("queued", "PodScheduled")["reason"], "SchedulingGated");

  set_gate("True");
  client.patch(kinds::kPod, key("queued"), {{"spec", {{"schedulingGates", nullptr}}}});
  cluster.release(key("volume"));
  ready_pods("", 3);
}

TEST_F(Kubelet, PodsAreRejectedAndEvicted) {
  const auto with_sysctl = [](const char* name) {
    const auto sysctls = Json::array({{{"name", name}, {"value", "1"}}});
    return WorkloadOptions{.pod_spec = {{"securityContext", {{"sysctls", sysctls}}}}};
  };
  apply(pod("unsafe", with_sysctl("net.core.somaxconn")));
  apply(pod("safe", with_sysctl("net.ipv4.tcp_syncookies")));
  apply(pod("full", {.image = images::kOverStorageLimit, .pod_annotations = quick()}));
  for (const auto& [why, reason] : {std::pair{Eviction::NodePressure, "Evicted"},
                                    {Eviction::Preemption, "Preempting"},
                                    {Eviction::Shutdown, "Terminated"}}) {
    const auto name = detail::lowercase(reason);
    apply(pod(name));
    ready_pods("app=" + name);
    cluster.evict(key(name), why);
    EXPECT_EQ(status(name)["reason"], reason);
    EXPECT_EQ(condition(name, "DisruptionTarget")["reason"], "TerminationByKubelet");
    EXPECT_EQ(condition(name, "Ready")["reason"], "PodFailed");
  }
  ready_pods("app=safe");
  ASSERT_EVENTUALLY(status("unsafe")["phase"] == "Failed" && status("full")["phase"] == "Failed");
  EXPECT_EQ(status("unsafe")["message"],
            R"(Pod was rejected: forbidden sysctl: "net.core.somaxconn" not allowlisted)");
  EXPECT_FALSE(status("unsafe").contains("containerStatuses"));
  EXPECT_THAT(event_counts("unsafe"), Contains(::testing::Key("SysctlForbidden")));
  EXPECT_THAT(status("full")["message"].string_or(""), HasSubstr("ephemeral local storage"));
  EXPECT_TRUE(condition("full", "DisruptionTarget").is_null());
  client.remove(kinds::kPod, key("unsafe"));
  EXPECT_EVENTUALLY(!exists(kinds::kPod, "unsafe"));
}

TEST_F(Kubelet, RestartCountsOutlastReboots) {
  const Json spec{{"nodeName", "node-3"},
                  {"initContainers", Json::array({{{"name", "init"}, {"image", "any"}}})}};
  apply(pod("p", {.pod_spec = spec}));
  apply(pod("process", {.command = {"sleep", "600"}, .pod_spec = {{"nodeName", "node-3"}}}));
  apply(pod("elsewhere", {.pod_spec = {{"nodeName", "node-1"}}}));
  ready_pods("", 3);
  for (int count = 0; count < 3; ++count) cluster.reboot_node("node-3");
  ready_pods("", 3);
  EXPECT_EQ(main_of("p")["restartCount"], 3);
  EXPECT_EQ(main_of("process")["restartCount"], 3);
  EXPECT_EQ(main_of("elsewhere")["restartCount"], 0);
  EXPECT_EQ(status("p")["initContainerStatuses"][0]["restartCount"], 3);
  EXPECT_EQ(last_run("p")["reason"], "Unknown");
  EXPECT_EQ(last_run("p")["exitCode"], 255);

  cluster.reboot_node("node-3", {.down_for = 1h, .containers_lost = true});
  EXPECT_EQ(waiting("p"), "PodInitializing");
  EXPECT_EQ(last_run("p")["reason"], "ContainerStatusUnknown");
  EXPECT_EQ(main_of("p")["restartCount"], 4);
  EXPECT_FALSE(is_ready("p"));
}

TEST_F(Kubelet, ALostNodesPodsAreNotReadyAndStay) {
  apply(pod("kept", {.pod_spec = {{"nodeName", "node-2"}}}));
  apply(pod("deleted", {.pod_spec = {{"nodeName", "node-2"}}}));
  ready_pods("", 2);
  cluster.lose_node("node-2");
  EXPECT_EVENTUALLY(!is_ready("kept") && !is_ready("deleted"));
  client.remove(kinds::kPod, key("deleted"));
  apply(pod("new", {.pod_spec = {{"nodeSelector", {{"kubernetes.io/hostname", "node-2"}}}}}));
  EXPECT_EVENTUALLY(condition("new", "PodScheduled")["reason"] == "Unschedulable");
  EXPECT_EVENTUALLY(event_counts("kept")["NodeNotReady"] == 1);
  EXPECT_EQ(main_of("kept")["ready"], true);
  EXPECT_TRUE(exists(kinds::kPod, "deleted"));
  cluster.recover_node("node-2");
  ready_pods("", 2);
}

}  // namespace
}  // namespace rootward::testing
