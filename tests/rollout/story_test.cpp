// What the Events and diagnoses say, on the real cluster.
#include <fmt/core.h>
#include <prometheus/collectable.h>
#include <prometheus/text_serializer.h>

#include <atomic>
#include <set>

#include "rootward/metrics/gauges.hpp"
#include "rootward/rollout/detail/judge.hpp"
#include "rootward/rollout/diagnosis.hpp"
#include "rootward/testing/prometheus.hpp"
#include "tests/rollout/tracking_fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class Story : public Tracking {
 protected:
  static void SetUpTestSuite() { shared_cluster().apply_object(crd(kShop)); }

  // Ready Pods are not enough: the Deployment's status follows them.
  void await_rolled_out(const std::string& name) const {
    ASSERT_EVENTUALLY(get(kinds::kDeployment, name).condition("Progressing")["reason"] ==
                      "NewReplicaSetAvailable");
  }

  void await_message(const std::string& text) const {
    ASSERT_EVENTUALLY(detail::contains(detail::join(messages("Rollout"), "\n"), text))
        << ::testing::PrintToString(messages("Rollout"));
  }

  std::vector<rollout::Finding> diagnosis(const rollout::DiagnoseOptions& options = {}) const {
    return rollout::diagnose(client, tracked().verdict(), options);
  }

  // So that the next step has a second of its own, as it would on a real node.
  static void await_next_second() {
    const auto next = std::chrono::ceil<std::chrono::seconds>(std::chrono::system_clock::now());
    ASSERT_EVENTUALLY(std::chrono::system_clock::now() > next);
  }
};

TEST_F(Story, IsToldOnceByWritersThatReadDifferentEncodings) {
  start();
  {
    const rollout::Tracker json(client, {.namespaces = {ns}, .for_guard = true});
    const rollout::Reporter other(client, json);
    ASSERT_EVENTUALLY(json.ready());
    apply(deployment("web"));
    ASSERT_EVENTUALLY(json.rollouts().size() == 1 && !json.rollouts().front().active());
    await_state("1 RolledOut");
  }
  stop();
  only("RolloutStarted");
  only("RolloutComplete");
}

TEST_F(Story, OfARefusedReplicaSetDoesNotHideItsSuccessors) {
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

TEST_F(Story, ReadsInOrderInKubectlDescribeOnTheRootOwner) {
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
  std::size_t at = 0;
  for (const char* step :
       {"Deployment/web: revision 2 started", "2 of 3 new Pods created",
        "waiting for health checks", "1 of 3 new Pods ready", "3 of 3 new Pods ready",
        "1 old Pod still terminating", "revision 2 is complete after"}) {
    at = shown.find(step, at);
    ASSERT_NE(at, std::string::npos) << step << " is missing or out of order in\n" << shown;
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

TEST_F(Story, AQuickRolloutWithManyEventsStillOpensAndEndsInOrder) {
  start();
  apply(owned_by(deployment("web", {.image = images::kNeverReady, .replicas = 8}),
                 apply(named(kShop, "main"))));
  ASSERT_EVENTUALLY(events().size() > 30);
  release_all();
  only("RolloutComplete");
  const std::string shown = kubectl({"describe", "shop", "main"}).out;
  EXPECT_EQ(shown.find("Rollout"), shown.find("RolloutStarted")) << shown;
  EXPECT_EQ(shown.rfind("Rollout"), shown.find("RolloutComplete")) << shown;
}

TEST_F(Story, GoesToTheNearestOwnerOfAKindThatWeReconcile) {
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

TEST_F(Story, ForwardsOnlyItsOwnPodsEventsAndNoneFromBefore) {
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

TEST_F(Story, ARolloutThatCompletesWhileWeAreDownStillGetsItsEnding) {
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

TEST_F(Story, AStandbyWritesWhatMattersOnceItLeads) {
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

TEST_F(Story, AStatefulSetThatIsStuckAfterARevertNamesThePodToDelete) {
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

TEST_F(Story, OnDeleteWarnsOnce) {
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

TEST_F(Story, AReachedPartitionWarnsOnce) {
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

TEST_F(Story, ManyCrashingPodsAreOneFindingWhoseLogStaysOutOfEvents) {
  start();
  apply(deployment("web",
                   {.image = images::kCrashing,
                    .replicas = 30,
                    .pod_annotations = {
                        {annotations::kLog, "starting\npassword=hunter2\npanic: no database\n"}}}));
  await_state("1 CrashLooping active");
  EXPECT_THAT(only("RolloutFailed"), HasSubstr(" and 27 more"));
  ASSERT_EVENTUALLY(detail::contains(diagnosis().at(0).latest_event(), "BackOff"));
  const std::vector<rollout::Finding> found = diagnosis({.log_lines = 2});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].pods().size(), 30U);
  EXPECT_EQ(found[0].container(), "main");
  EXPECT_EQ(found[0].exit_code(), 1);
  EXPECT_THAT(found[0].log(), ElementsAre("password=hunter2", "panic: no database"));
  EXPECT_THAT(diagnosis({.log_bytes = 25}).at(0).log(), ElementsAre("panic: no database"));
  EXPECT_THAT(diagnosis({.log_lines = 0}).at(0).log(), IsEmpty());
  stop();
  EXPECT_THAT(messages("Rollout"), Each(Not(HasSubstr("hunter2"))));
  EXPECT_LE(events("RolloutProgress").size(), 21U);
}

TEST_F(Story, AFailureQuotesItsPodsLatestWarning) {
  start();
  const Object shop = apply(named(kShop, "main"));
  apply(owned_by(stateful_set("web"), shop));
  await_state("1 RolledOut");
  apply(owned_by(stateful_set("web", {.image = images::kUnpullable}), shop));
  await_message("Pod web-0: Failed: ");
  cluster.backdate(key("web-0"), 5min);
  EXPECT_THAT(only("RolloutFailed"),
              AllOf(HasSubstr("revert the change to Shop/main"), HasSubstr("Event: Failed: ")));
}

TEST_F(Story, TheLogIsOfTheRunThatCrashedAndMissingRightsCostOnlyThat) {
  start();
  apply(stateful_set("web", {.image = images::kCrashingInit}));
  await_state("1 CrashLooping active");
  ASSERT_EVENTUALLY(tracked().verdict().event().starts_with("BackOff"));
  const rollout::Finding found = diagnosis().at(0);
  EXPECT_TRUE(found.init_container());
  EXPECT_EQ(detail::join(found.log(), "\n") + "\n",
            client.read_log(key("web-0"), {.container = "init", .previous = true}));

  const rollout::Finding bare =
      rollout::diagnose(cluster.service_account(key("op")).client(), tracked().verdict()).at(0);
  EXPECT_EQ(bare.summary(), found.summary());
  EXPECT_EQ(bare.latest_event(), found.latest_event());
  EXPECT_THAT(bare.missing(), ElementsAre(HasSubstr(R"(resources: ["pods/log"])")));
}

TEST_F(Story, EachCauseReachesTheGaugeAndTheEventWithItsAdvice) {
  struct Case {
    std::string cause;
    std::string advice;
    Json workload;
    std::string sign{};  // for a timeout: the verdict's words once its obstacle is in place
  };
  const auto aged = [](const char* image) {
    return WorkloadOptions{.image = image, .pod_annotations = {{annotations::kBackdate, "5m"}}};
  };
  apply(Json::parse(R"({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"},
                        "spec": {"hard": {"pods": 0}, "scopes": ["NotBestEffort"]}})"));
  ASSERT_EVENTUALLY(!get({"v1", "ResourceQuota"}, "none")["status"]["used"].empty());
  const std::vector<Case> cases{
      {"InvalidImage", "Correct the image's name", deployment("a", {.image = images::kInvalid})},
      {"ImagePullFailed", "Push the image", deployment("b", aged(images::kUnpullable))},
      {"ImagePullFailed", "imagePullSecrets", deployment("c", aged(images::kRegistryDown))},
      {"BadContainerConfig", "Create the Secret", deployment("d", aged(images::kMissingConfig))},
      {"CrashLooping", "Read the log", deployment("e", {.image = images::kCrashing})},
      {"CreateRefused", "what the message says is missing",
       replica_set("g", {.service_account = "absent"}), "cannot be created"},
      {"QuotaExceeded", "Raise the ResourceQuota",
       deployment("h", {.container = {{"resources", {{"requests", {{"cpu", "1"}}}}}}}),
       "exceeded quota"},
      {"Unschedulable", "Add nodes", deployment("i", {.image = images::kUnschedulable}),
       "has no node"},
      {"NotStarted", "A volume does not attach", deployment("j", {.image = images::kMultiAttach}),
       "ContainerCreating"},
      {"NotReady", "readiness probe", deployment("k", {.image = images::kNeverReady}),
       "running but not ready"},
      {"CreateRefused", "what the message says is missing",
       stateful_set("l", {.service_account = "absent"}), "cannot be created"},
      {"SchedulingGated", "remove the scheduling gate",
       deployment("o", {.pod_spec = {{"schedulingGates", Json::array({{{"name", "a.io/b"}}})}}}),
       "a.io/b"},
      {"ReadinessGate", "sets the readiness gate",
       deployment("p",
                  {.pod_spec = {{"readinessGates", Json::array({{{"conditionType", "a.io/c"}}})}}}),
       "a.io/c"},
      {"StuckTerminating", "node and finalizers", stateful_set("m"), "still terminating"},
      {"BlockedByOldPod", "delete pod n-0", stateful_set("n"), "delete the old Pod"}};
  apply(stateful_set("m", {.image = images::kNeverTerminating,
                           .pod_spec = {{"terminationGracePeriodSeconds", 1}}}));
  apply(stateful_set("n", {.image = images::kInvalid}));
  ready_pods("app=m");
  start({.limits = {.missing_image_grace = 4min, .refusal_grace = 1h}});
  await_state("1 InvalidImage active", "n");
  const metrics::CollectablePtr gauges = metrics::rollout_gauges(*tracker);
  for (const Case& one : cases) apply(one.workload);
  // A timeout is told once, so its clock is shortened only when the cause is there to be told.
  for (const Case& one : cases) {
    if (one.sign.empty()) continue;
    const Object workload(one.workload);
    ASSERT_EVENTUALLY(detail::contains(tracked(workload.name()).verdict().message(), one.sign))
        << tracked(workload.name()).verdict().message();
    client.patch(workload.kind(), key(workload.name()),
                 {{"metadata", {{"annotations", {{"rootward.io/timeout", "5s"}}}}}});
  }

  for (const Case& one : cases) {
    const std::string name = one.workload["metadata"]["name"].as_string();
    const auto told = [&] {
      Lines lines;
      for (const Object& event : events()) {
        if (event["type"] == "Warning" && event["involvedObject"]["name"] == name &&
            event.annotation("rootward.io/cause") == one.cause &&
            event["reason"] != "RolloutPodEvent") {
          lines.push_back(event["message"].as_string());
        }
      }
      return lines;
    };
    ASSERT_EVENTUALLY(!told().empty()) << one.cause << ": " << state(name);
    EXPECT_THAT(told(), Contains(HasSubstr(one.advice)));
    EXPECT_EVENTUALLY_EQ(
        sample_value(prometheus::TextSerializer().Serialize(gauges->Collect()),
                     "rootward_rollout_status", {{"workload", name}, {"cause", one.cause}}),
        1);
  }
  release_all();
  cluster.release(key("m-0"));
}

TEST_F(Story, ARefusalThatLastsIsAFailure) {
  start({.limits = {.refusal_grace = 1s}});
  apply(deployment("web", {.service_account = "absent"}));
  await_state("1 CreateRejected active");
  EXPECT_THAT(only("RolloutFailed"), HasSubstr("what the message says is missing"));
  EXPECT_EQ(events("RolloutFailed").at(0).annotation("rootward.io/cause"), "CreateRejected");
}

TEST_F(Story, AnAuthorsKindGoesFromVerdictToGaugeToEvent) {
  const auto assess = [](const Object& shop) {
    const int open = static_cast<int>(shop["spec"]["open"].as_int());
    const rollout::Reason reason = open < 0    ? rollout::Reason::HardTimeout
                                   : open == 2 ? rollout::Reason::RolledOut
                                               : rollout::Reason::Updating;
    return rollout::Assessment{.reason = reason,
                               .message = "tills",
                               .replicas = {2, 2, open, open, 0},
                               .revision = shop["spec"]["version"].int_or(0)};
  };
  start({.custom_kinds = {{kShop, assess}}});
  const metrics::CollectablePtr gauges = metrics::rollout_gauges(*tracker);
  const auto gauge = [&](const char* name, const Labels& labels) {
    return sample_value(prometheus::TextSerializer().Serialize(gauges->Collect()), name, labels);
  };
  const auto shop = [&](int version, const Json& open) {
    apply(named(kShop, "web").set("spec", {{"version", version}, {"open", open}}));
  };
  EXPECT_EQ(gauge("rootward_rollout_workloads", {{"workload_kind", "Shop"}, {"phase", "failed"}}),
            0);

  shop(7, "not yet");
  await_state("0 NotObserved active");
  shop(7, 1);
  await_message("Shop/web: 1 of 2 new Pods ready");
  shop(7, -1);
  await_state("7 HardTimeout/Unknown active");
  EXPECT_THAT(only("RolloutTimedOut"), HasSubstr("tills"));
  EXPECT_EQ(gauge("rootward_rollout_status",
                  {{"workload_kind", "Shop"}, {"phase", "timed_out"}, {"cause", "Unknown"}}),
            1);
  shop(8, 2);
  EXPECT_THAT(only("RolloutComplete"), HasSubstr("revision 8"));
  EXPECT_THAT(outcomes(), ElementsAre("7 superseded", "8 complete"));
  EXPECT_EVENTUALLY_EQ(gauge("rootward_rollout_duration_seconds_count",
                             {{"workload_kind", "Shop"}, {"outcome", "complete"}}),
                       1);
  EXPECT_GT(gauge("rootward_watch_last_contact_timestamp_seconds", {{"resource", "shops"}}), 0);

  shop(8, "not a number");
  EXPECT_EVENTUALLY(detail::contains(tracked().verdict().message(), "could not be judged"));
  shop(8, 2);
  await_state("8 RolledOut");
  EXPECT_EQ(outcomes().size(), 2U) << "a mistake of the author's starts no rollout";
  client.remove(kShop, key("web"));
  EXPECT_EVENTUALLY(!gauge("rootward_rollout_status", {{"workload_kind", "Shop"}}));
}

}  // namespace
}  // namespace rootward::testing
