// The real kube-scheduler's messages: how rootward reads them, and how the stand-in imitates them.
#include <gmock/gmock.h>

#include <regex>

#include "rootward/rollout/assess.hpp"
#include "rootward/rollout/diagnosis.hpp"
#include "tests/cluster/tests/pod_fixture.hpp"

namespace rootward::testing {
namespace {

using ::testing::HasSubstr;

class Scheduler : public NodeTest {
 protected:
  ~Scheduler() override { restrict_nodes(false); }

  void restrict_nodes(bool restricted) const {
    const Json taints = Json::array({{{"key", "reserved"}, {"effect", "NoSchedule"}}});
    client.patch(kinds::kNode, {"", "node-1"}, {{"spec", {{"unschedulable", restricted}}}});
    client.patch(kinds::kNode, {"", "node-2"},
                 {{"spec", {{"taints", restricted ? taints : Json(nullptr)}}}});
  }

  // The stand-in leaves alone a Pod that names another scheduler.
  void apply_for_real(const std::string& name, WorkloadOptions options) const {
    options.pod_spec.set("schedulerName", "real");
    apply(stateful_set(name, options));
  }

  std::string message_of(const std::string& name) const {
    return condition(name + "-0", "PodScheduled")["message"].string_or("");
  }

  rollout::Verdict an_hour_later(const std::string& name) const {
    auto owned = list({"apps/v1", "ControllerRevision"});
    owned.push_back(get(kinds::kPod, name + "-0"));
    return rollout::assess(get(kinds::kStatefulSet, name), owned,
                           Time::clock::now() + std::chrono::hours(1));
  }

  const TempDir folder;
  const Json config{{"apiVersion", "kubescheduler.config.k8s.io/v1"},
                    {"kind", "KubeSchedulerConfiguration"},
                    {"clientConnection", {{"kubeconfig", cluster.kubeconfig()}}},
                    {"leaderElection", {{"leaderElect", false}}},
                    {"profiles", Json::array({{{"schedulerName", "real"}}})}};
};

// Versions differ in whether they name a taint, and in what they say of resource claims.
std::string in_any_version(const std::string& message) {
  return std::regex_replace(
      message, std::regex(R"( \{reserved: \}|\(s\)|no new claims to deallocate, )"), "");
}

TEST_F(Scheduler, ItsMessagesAreUnderstoodAndImitated) {
  restrict_nodes(true);
  const Process scheduler({find_tool("kube-scheduler"), "--secure-port=0",
                           "--config=" + folder.write("config.json", config.dump())});
  const std::map<std::string, WorkloadOptions> imitated{
      {"large",
       {.image = images::kUnschedulable,
        .container = {{"resources", {{"requests", {{"cpu", "2000"}}}}}}}},
      {"picky", {.pod_spec = {{"nodeSelector", {{"disk", "ssd"}}}}}}};
  for (const auto& [name, options] : imitated) {
    apply_for_real(name, options);
    apply(stateful_set("fake-" + name, options));
  }
  const Json claim{{"name", "data"}, {"persistentVolumeClaim", {{"claimName", "absent"}}}};
  apply_for_real("claim", {.pod_spec = {{"volumes", Json::array({claim})}}});
  apply_for_real("fits", {});
  EXPECT_EQ(ready_pods("app=fits")[0]["spec"]["nodeName"], "node-3") << scheduler.err();

  for (const auto& each : imitated) {
    const auto& name = each.first;
    ASSERT_EVENTUALLY(!message_of(name).empty() && !message_of("fake-" + name).empty());
    EXPECT_EQ(in_any_version(message_of("fake-" + name)), in_any_version(message_of(name)));
  }
  for (const auto& each : Labels{{"large", "1 Insufficient cpu"},
                                 {"picky", "1 node(s) didn't match Pod's node affinity/selector"},
                                 {"claim", "persistentvolumeclaim \"absent\" not found"}}) {
    ASSERT_EVENTUALLY(!message_of(each.first).empty() &&
                      get(kinds::kStatefulSet, each.first)["status"]["replicas"] == 1);
    const auto verdict = an_hour_later(each.first);
    EXPECT_EQ(verdict.phase(), rollout::Phase::TimedOut);
    EXPECT_EQ(verdict.cause(), rollout::Cause::Unschedulable);
    EXPECT_THAT(verdict.message(), HasSubstr(each.second));
    EXPECT_THAT(rollout::findings(verdict).at(0).summary(), HasSubstr(each.second));
  }
}

}  // namespace
}  // namespace rootward::testing
