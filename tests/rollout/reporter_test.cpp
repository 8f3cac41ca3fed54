// Which Events a rollout gets, and in what order, on the real cluster.
#include <fmt/core.h>

#include <atomic>
#include <set>

#include "report/event_names.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/event_recorder.hpp"
#include "rootward/rollout/detail/cache_view.hpp"
#include "tests/rollout/tracking_fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Reporting : public Tracking {
 protected:
  static void SetUpTestSuite() { shared_cluster().apply_object(crd(kShop)); }

  // Ready Pods are not enough: the Deployment's status follows them.
  void await_rolled_out(const std::string& name) const {
    ASSERT_EVENTUALLY(get(kinds::kDeployment, name).condition("Progressing")["reason"] ==
                      "NewReplicaSetAvailable");
  }

  // So that the next step has a second of its own, as it would on a real node.
  static void await_next_second() {
    const auto next = std::chrono::ceil<std::chrono::seconds>(std::chrono::system_clock::now());
    ASSERT_EVENTUALLY(std::chrono::system_clock::now() > next);
  }
};

TEST_F(Reporting, IsToldOnceByWritersThatReadDifferentEncodings) {
  start();
  {
    const rollout::Tracker json =
        rollout::detail::inspectable_tracker(client, {.namespaces = {ns}}, "any");
    const rollout::Reporter other(client, json);
    ASSERT_EVENTUALLY(json.ready());
    apply(deployment("web"));
    ASSERT_EVENTUALLY(json.rollouts().size() == 1 && !json.rollouts().front().active());
    await_state("1 RolledOut");
    only("RolloutComplete");  // a Reporter that stops waits only a second for its queue
  }
  stop();
  only("RolloutStarted");
  only("RolloutComplete");
}

// Its revision has no number of its own, so the name needs another mark.
TEST_F(Reporting, OfARefusedReplicaSetIsToldOnceInAnyEncoding) {
  const Kind quota("v1", "ResourceQuota");
  apply(named(quota, "none").set("spec", {{"hard", {{"count/replicasets.apps", 0}}}}));
  ASSERT_EVENTUALLY(!get(quota, "none")["status"]["used"].empty());
  start();
  {
    const auto json = rollout::detail::inspectable_tracker(client, {.namespaces = {ns}}, "any");
    const rollout::Reporter other(client, json);
    ASSERT_EVENTUALLY(json.ready());
    apply(deployment("web"));
    for (const rollout::Tracker& each : {json, *tracker}) {
      ASSERT_EVENTUALLY(each.rollouts().size() == 1 && each.rollouts().front().revision() == 1);
    }
    only("RolloutStarted");
  }
  stop();
  only("RolloutStarted");
}

TEST_F(Reporting, ThatTheLastReleaseNamedOtherwiseIsNotRepeated) {
  const Kind quota("v1", "ResourceQuota");
  apply(named(quota, "none").set("spec", {{"hard", {{"count/replicasets.apps", 0}}}}));
  ASSERT_EVENTUALLY(!get(quota, "none")["status"]["used"].empty());
  for (const char* name : {"reported", "unreported"}) apply(deployment(name));
  {
    const rollout::Tracker before(client, {.namespaces = {ns}});
    const auto is_blocked = [](const rollout::Rollout& rollout) {
      return rollout.verdict().reason() == rollout::Reason::CreateBlocked;
    };
    ASSERT_EVENTUALLY(std::ranges::count_if(before.rollouts(), is_blocked) == 2);
    const EventRecorder recorder(client);
    for (const rollout::Rollout& rollout : before.rollouts()) {
      if (rollout.key().name != "reported") continue;
      const std::string prefix = rollout::detail::format_1_prefix_of(rollout);
      EXPECT_THAT(prefix, ::testing::MatchesRegex(R"(reported\.[0-9a-f]{8}\.0001-[0-9a-f]{6}\.)"));
      recorder.record({.subject = rollout.root(),
                       .ns = ns,
                       .reason = "RolloutTimedOut",
                       .name = prefix + "5-timed-out"});
    }
    ASSERT_TRUE(recorder.flush(1min));
  }
  start({.limits = {.deployment_timeout = 5s}});
  const auto has_timed_out = [](const rollout::Rollout& rollout) {
    return rollout.verdict().phase() == rollout::Phase::TimedOut;
  };
  ASSERT_EVENTUALLY(std::ranges::count_if(tracker->rollouts(), has_timed_out) == 2);
  ASSERT_EVENTUALLY(events("RolloutTimedOut").size() >= 2);
  stop();
  EXPECT_EQ(events("RolloutTimedOut").size(), 2U);
}

TEST_F(Reporting, OfARefusedReplicaSetDoesNotHideItsSuccessors) {
  const Kind quota("v1", "ResourceQuota");
  apply(named(quota, "none").set("spec", {{"hard", {{"count/replicasets.apps", 0}}}}));
  ASSERT_EVENTUALLY(!get(quota, "none")["status"]["used"].empty());
  start();
  apply(deployment("web", {.image = images::kSlow}));
  only("RolloutStarted");
  apply(deployment("web"));
  EXPECT_EVENTUALLY_EQ(events("RolloutStarted").size(), 2U);

  // The second completes while nobody watches, and its end is still told.
  stop();
  client.remove(quota, key("none"));
  client.patch(kinds::kDeployment, key("web"), {{"metadata", {{"labels", {{"try", "again"}}}}}});
  ASSERT_EVENTUALLY(get(kinds::kDeployment, "web")["status"]["availableReplicas"] == 1);
  start();
  only("RolloutComplete");
}

TEST_F(Reporting, ReadsInOrderInKubectlDescribeOnTheRootOwner) {
  const Object shop = apply(named(kShop, "main"));
  const auto web = [&](const char* image) {
    const Json surge = {
        {"strategy", {{"rollingUpdate", {{"maxSurge", 2}, {"maxUnavailable", 0}}}}}};
    apply(owned_by(deployment("web", {.image = image, .replicas = 3, .spec = surge}), shop));
  };
  web(images::kNeverTerminating);
  const std::vector<Object> old_pods = ready_pods("app=web", 3);
  ASSERT_EVENTUALLY(get(kinds::kDeployment, "web")["status"]["availableReplicas"] == 3);
  start({}, {.pod_events = false});
  web(images::kNeverReady);
  await_message("2 of 3 new Pods created");
  await_message("waiting for health checks on");
  for (int ready = 1; ready <= 3; ++ready) {
    await_next_second();
    for (const Object& one : list(kinds::kPod)) {
      if (one.condition("Ready")["status"] == "True" || one.deleting()) continue;
      cluster.release(one.key());
      break;
    }
    await_message(fmt::format("{} of 3 new Pods ready", ready));
    if (ready == 1) await_message("3 of 3 new Pods created");
  }
  await_message("3 old Pods still terminating");
  await_next_second();
  cluster.release(old_pods[0].key());
  cluster.release(old_pods[1].key());
  await_message("1 old Pod still terminating");
  cluster.release(old_pods[2].key());
  only("RolloutComplete");

  const std::string shown = kubectl({"describe", "shop", "main"}).out;
  // These two may share a second, within which kubectl keeps no order.
  for (const char* early : {"2 of 3 new Pods created", "waiting for health checks"}) {
    std::size_t at = 0;
    for (const char* step :
         {"Deployment/web: revision 2 started", early, "1 of 3 new Pods ready",
          "3 of 3 new Pods ready", "1 old Pod still terminating", "revision 2 is complete after"}) {
      at = shown.find(step, at);
      ASSERT_NE(at, std::string::npos) << step << " is missing or out of order in\n" << shown;
    }
  }
  EXPECT_EQ(events("RolloutComplete").at(0)["metadata"]["annotations"],
            Json(Labels{{"rootward.io/workload", "Deployment/web"},
                        {"rootward.io/workload-namespace", ns},
                        {"rootward.io/revision", "2"},
                        {"rootward.io/phase", "complete"},
                        {"rootward.io/reason", "RolledOut"},
                        {"rootward.io/cause", ""},
                        {"rootward.io/desired", "3"},
                        {"rootward.io/updated", "3"},
                        {"rootward.io/ready", "3"},
                        {"rootward.io/old", "0"}}));
}

TEST_F(Reporting, AQuickRolloutWithManyEventsStillOpensAndEndsInOrder) {
  start();
  apply(owned_by(deployment("web", {.image = images::kNeverReady, .replicas = 8}),
                 apply(named(kShop, "main"))));
  ASSERT_EVENTUALLY(events().size() > 30 && list(kinds::kPod).size() == 8);
  release_all();
  only("RolloutComplete");
  const std::string shown = kubectl({"describe", "shop", "main"}).out;
  EXPECT_EQ(shown.find("Rollout"), shown.find("RolloutStarted")) << shown;
  EXPECT_EQ(shown.rfind("Rollout"), shown.find("RolloutComplete")) << shown;
}

TEST_F(Reporting, GoesToTheNearestOwnerOfAKindThatWeReconcile) {
  const Object top = apply(named(kinds::kConfigMap, "top"));
  apply(owned_by(deployment("before"), apply(owned_by(named(kShop, "main"), top))));
  start({}, {.subject_kinds = {kShop}});
  apply(owned_by(deployment("web"), get(kShop, "main")));
  apply(owned_by(deployment("other"), top));
  const auto subjects = [&] {
    std::set<std::string> all;
    for (const Object& event : events("RolloutStarted")) {
      all.insert(*event.annotation("rootward.io/workload") + ">" +
                 event["involvedObject"]["name"].as_string());
    }
    return all;
  };
  EXPECT_EVENTUALLY_EQ(subjects(),
                       std::set<std::string>{"Deployment/other>top", "Deployment/web>main"});
}

TEST_F(Reporting, ForwardsOnlyItsOwnPodsEventsAndNoneFromBefore) {
  apply(deployment("web", {.labels = {{"app", "web"}}}));
  await_rolled_out("web");
  start();
  await_next_second();
  apply(deployment("web-2", {.image = images::kCrashing, .labels = {{"app", "web"}}}));
  apply(deployment("web", {.image = images::kNeverReady, .labels = {{"app", "web"}}}));
  await_message("Unhealthy");
  await_message("BackOff");
  for (const Object& event : events("RolloutPodEvent")) {
    const std::string workload = event["involvedObject"]["name"].as_string();
    const Object pod =
        *client.get({"v1", "Pod"}, {event.ns(), *event.annotation("rootward.io/pod")});
    const Object revision =
        *client.get({"apps/v1", "ReplicaSet"}, {event.ns(), pod.controller()->name});
    EXPECT_EQ(revision.controller()->name, workload);
    const std::string reason = *event.annotation("rootward.io/pod-reason");
    EXPECT_EQ(event["type"] == "Warning", reason == "Unhealthy" || reason == "BackOff") << event;
  }

  // The Pod that a rollback keeps has Events, but they are older than it.
  await_next_second();
  apply(deployment("web", {.labels = {{"app", "web"}}}));
  await_message("revision 3 is complete");
  stop();
  for (const Object& event : events("RolloutPodEvent"))
    EXPECT_NE(event.annotation("rootward.io/revision"), "3") << event;
}

TEST_F(Reporting, ARolloutThatCompletesWhileWeAreDownStillGetsItsEnding) {
  apply(deployment("unseen"));
  await_rolled_out("unseen");
  start();
  const Object wide =
      cluster.apply_object(named({"rbac.authorization.k8s.io/v1", "ClusterRole"}, ns));
  const auto told_in_default = [&](const char* reason) {
    return detail::contains(cluster
                                .kubectl({"get", "events", "-n", "default", "--field-selector",
                                          "involvedObject.uid=" + wide.uid()})
                                .out,
                            reason);
  };
  apply(owned_by(deployment("wide", {.image = images::kNeverReady}), wide));
  apply(deployment("web", {.image = images::kNeverReady}));
  await_message("health checks");
  ASSERT_EVENTUALLY(told_in_default("health checks"));
  stop();
  release_all();
  await_rolled_out("web");
  start();
  await_message("Deployment/web: revision 1 is complete");
  EXPECT_EVENTUALLY(told_in_default("RolloutComplete"));
  stop();
  EXPECT_THAT(messages("RolloutComplete"), Each(HasSubstr("Deployment/web")));
}

TEST_F(Reporting, ARestartSendsOnlyTheEndingsThatAreMissing) {
  start();
  for (const char* name : {"a", "b", "c"}) apply(deployment(name));
  ASSERT_EVENTUALLY(events("RolloutComplete").size() == 3);
  stop();
  client.remove(kinds::kEvent, events("RolloutComplete").front().key());

  std::atomic<int> posts = 0;
  const Client counted = detail::with_own_connections(client);
  detail::set_request_hooks(
      counted, {.after = [&](std::string_view method, int) { posts += method == "POST" ? 1 : 0; }});
  {
    const rollout::Tracker again(counted, {.namespaces = {ns}});
    const rollout::Reporter other(counted, again);
    ASSERT_EVENTUALLY(events("RolloutComplete").size() == 3 && posts > 0);
  }
  EXPECT_EQ(posts, 1);
}

TEST_F(Reporting, AStandbyWritesWhatMattersOnceItLeads) {
  std::atomic<bool> leading = false;
  start({}, {.enabled = [&] { return leading.load(); }});
  apply(deployment("web"));
  await_state("1 RolledOut");
  EXPECT_THAT(events(), IsEmpty());
  leading = true;
  only("RolloutStarted");
  only("RolloutComplete");
  stop();
}

TEST_F(Reporting, AStatefulSetThatIsStuckAfterARevertNamesThePodToDelete) {
  start();
  apply(stateful_set("web", {.replicas = 2}));
  await_state("1 RolledOut");
  apply(stateful_set("web", {.image = images::kInvalid, .replicas = 2}));
  await_state("2 InvalidImage active");
  const std::string stuck = get(kinds::kPod, "web-1").uid();
  apply(stateful_set("web", {.replicas = 2}));
  await_state("3 BlockedByOldPod active");
  EXPECT_THAT(only("RolloutNeedsAction"), HasSubstr("kubectl -n " + ns + " delete pod web-1"));
  EXPECT_EQ(get(kinds::kPod, "web-1").uid(), stuck) << "we delete nothing";
  client.remove(kinds::kPod, key("web-1"));
  await_state("3 RolledOut");
}

TEST_F(Reporting, OnDeleteWarnsOnce) {
  start();
  const Json on_delete = {{"updateStrategy", {{"type", "OnDelete"}}}};
  apply(daemon_set("web", {.spec = on_delete}));
  await_state("1 RolledOut");
  apply(daemon_set("web", {.image = "next", .spec = on_delete}));
  await_state("2 OnDelete active");
  EXPECT_THAT(only("RolloutNeedsAction"), HasSubstr("Delete each old Pod"));
  const std::vector<std::string> old = tracked().verdict().culprits();
  for (const std::string& name : old) client.remove(kinds::kPod, key(name));
  await_message("revision 2 is complete");
  EXPECT_EQ(events("RolloutNeedsAction").size(), 1U);
}

TEST_F(Reporting, AReachedPartitionWarnsOnce) {
  start();
  const Json partition = {{"updateStrategy", {{"rollingUpdate", {{"partition", 2}}}}}};
  apply(stateful_set("web", {.replicas = 3, .spec = partition}));
  await_state("1 RolledOut");
  apply(stateful_set("web", {.image = "next", .replicas = 3, .spec = partition}));
  await_state("2 PartitionReached active");
  EXPECT_THAT(only("RolloutNeedsAction"),
              HasSubstr("Lower spec.updateStrategy.rollingUpdate.partition"));
  apply(stateful_set("web", {.image = "next", .replicas = 3}));
  await_message("revision 2 is complete");
  EXPECT_EQ(events("RolloutNeedsAction").size(), 1U);
}

}  // namespace
}  // namespace rootward::testing
