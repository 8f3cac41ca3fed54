// How each cause reaches the diagnosis, the gauges and the Events, on the real cluster.
#include "rootward/rollout/diagnosis.hpp"

#include <fmt/core.h>
#include <prometheus/collectable.h>
#include <prometheus/text_serializer.h>

#include "rootward/metrics/detail/gauges.hpp"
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

class Diagnosis : public Tracking {
 protected:
  static void SetUpTestSuite() { shared_cluster().apply_object(crd(kShop)); }

  std::vector<rollout::Finding> diagnosis(const rollout::DiagnoseOptions& options = {}) const {
    return rollout::diagnose(client, tracked().verdict(), options);
  }
};

TEST_F(Diagnosis, ManyCrashingPodsAreOneFindingWhoseLogStaysOutOfEvents) {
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

TEST_F(Diagnosis, AFailureQuotesItsPodsLatestWarning) {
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

TEST_F(Diagnosis, TheLogIsOfTheRunThatCrashedAndMissingRightsCostOnlyThat) {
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

TEST_F(Diagnosis, EachCauseReachesTheGaugeAndTheEventWithItsAdvice) {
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

TEST_F(Diagnosis, ARefusalThatLastsIsAFailure) {
  start({.limits = {.refusal_grace = 1s}});
  apply(deployment("web", {.service_account = "absent"}));
  await_state("1 CreateRejected active");
  EXPECT_THAT(only("RolloutFailed"), HasSubstr("what the message says is missing"));
  EXPECT_EQ(events("RolloutFailed").at(0).annotation("rootward.io/cause"), "CreateRejected");
}

TEST_F(Diagnosis, AnAuthorsKindGoesFromVerdictToGaugeToEvent) {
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
