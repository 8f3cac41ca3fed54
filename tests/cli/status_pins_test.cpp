// A watch answers for the revision that it started on, and only once that has proved itself.
#include <csignal>

#include "tests/cli/watch_fixture.hpp"

namespace rootward::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using Make = Json (*)(std::string_view, const WorkloadOptions&);

class Pinned : public StatusWatch {
 protected:
  // Revision 1 works, and revision 2 never becomes Ready.
  void get_stuck(Make make, const std::string& target) const {
    apply(make("web", {}));
    ASSERT_EQ(finish({target}).exit_code, 0);
    apply(make("web", {.image = images::kNeverReady}));
    ASSERT_TRUE(comes_to_show({target}, "running but not ready"));
  }

  Process start_waiting(const Arguments& arguments) const {
    Process watch = start(arguments);
    EXPECT_TRUE(says(watch, "waiting for health checks"));
    return watch;
  }
};

TEST_F(Pinned, AnUndoIsAFailureUnlessTheLatestIsFollowed) {
  get_stuck(deployment, "deploy/web");
  const Process named = start_waiting({"deploy/web"});
  const Process all = start_waiting({"-o", "json"});
  const Process latest = start_waiting({"deploy/web", "--follow-latest"});
  ASSERT_EQ(kubectl({"rollout", "undo", "deploy/web"}).exit_code, 0);
  EXPECT_TRUE(ends(named, 1, "failed (RolledBack)\n  it was rolled back before revision 2 had"));
  EXPECT_TRUE(ends(latest, 0, "complete (RolledOut)"));
  ASSERT_EQ(all.wait(), 1);
  const Json item = Json::parse(all.out())["items"][0];
  EXPECT_EQ(item["reason"], "RolledBack");
  EXPECT_EQ(item["revision"], 2);
  EXPECT_EQ(item["apiVersion"], "apps/v1");
}

TEST_F(Pinned, AnUndoOfADaemonSetOrStatefulSetIsAFailure) {
  for (const auto& [make, target] : {std::pair<Make, std::string>{daemon_set, "ds/web"},
                                     std::pair<Make, std::string>{stateful_set, "sts/web"}}) {
    get_stuck(make, target);
    const Process watch = start_waiting({target});
    ASSERT_EQ(kubectl({"rollout", "undo", target}).exit_code, 0);
    EXPECT_TRUE(ends(watch, 1, "failed (RolledBack)"));
    ASSERT_EQ(kubectl({"delete", target}).exit_code, 0);
  }
}

TEST_F(Pinned, APartitionThatTakesItsPodsAwayIsARollback) {
  get_stuck(stateful_set, "sts/web");
  const Process watch = start_waiting({"sts/web"});
  client.patch(kinds::kStatefulSet, key("web"),
               {{"spec", {{"updateStrategy", {{"rollingUpdate", {{"partition", 1}}}}}}}});
  ASSERT_EVENTUALLY_EQ(get(kinds::kStatefulSet, "web")["status"]["observedGeneration"], 3);
  client.remove(kinds::kPod, key("web-0"));
  EXPECT_TRUE(ends(watch, 1, "failed (RolledBack)\n  its partition was raised"));
}

TEST_F(Pinned, ADeployOverItIsAFailure) {
  get_stuck(deployment, "deploy/web");
  const Process watch = start_waiting({"deploy/web"});
  apply(deployment("web", {.image = "next"}));
  EXPECT_TRUE(ends(watch, 1, "failed (Superseded)\n  it was changed again, to revision 3,"));
}

TEST_F(Pinned, ScalingIsHarmlessUnlessItIsToZero) {
  get_stuck(deployment, "deploy/web");
  const Process watch = start_waiting({"deploy/web"});
  ASSERT_EQ(kubectl({"scale", "deploy/web", "--replicas=2"}).exit_code, 0);
  ASSERT_TRUE(says(watch, "of 2 new Pods created"));
  EXPECT_TRUE(watch.running());
  ASSERT_EQ(kubectl({"scale", "deploy/web", "--replicas=0"}).exit_code, 0);
  EXPECT_TRUE(ends(watch, 1, "failed (ScaledToZero)"));
  EXPECT_EQ(finish({"deploy/web"}).exit_code, 0);
}

TEST_F(Pinned, ADeletionIsAFailureWithOrWithoutATarget) {
  apply(deployment("fine"));
  get_stuck(deployment, "deploy/web");
  const Process named = start_waiting({"deploy/web"});
  const Process all = start_waiting({});
  client.remove(kinds::kDeployment, key("web"));
  EXPECT_TRUE(ends(named, 1, "/web: failed (Deleted)"));
  EXPECT_TRUE(ends(all, 1, "/web: failed (Deleted)"));
}

TEST_F(Pinned, WhatHasCompletedMayMoveOn) {
  apply(deployment("early", {.image = images::kNeverReady}));
  apply(deployment("late", {.image = images::kNeverReady}));
  const Process watch = start_waiting({"deploy/early", "deploy/late"});
  ASSERT_TRUE(comes_to_show({"deploy/early"}, "running but not ready"));
  release("early");
  ASSERT_TRUE(says(watch, "/early: complete"));
  apply(deployment("early", {.image = images::kInvalid}));
  ASSERT_TRUE(comes_to_show({"deploy/early"}, "failed (InvalidImage)"));
  release("late");
  EXPECT_TRUE(ends(watch, 0, "2 workloads: 2 complete"));
}

TEST_F(Pinned, AnOwnerMayRollSeveralTimesButNotChange) {
  const Kind kind("pins.example.com/v1", "Stack");
  apply(crd(kind));
  const Object owner = apply(named(kind, "prod").set("spec", {{"version", 1}}));
  const auto roll = [&](const std::string& image) {
    apply(owned_by(deployment("web", {.image = image}), owner));
  };
  roll(images::kNeverReady);
  apply(owned_by(deployment("spare", {.image = images::kNeverReady}), owner));
  const Process patient = start_waiting({"stack/prod"});
  client.remove(kinds::kDeployment, key("spare"));
  EXPECT_TRUE(says(patient, "/spare was deleted, or left its owner, before it had completed"));
  roll(images::kHealthy);
  EXPECT_TRUE(ends(patient, 0, "complete (RolledOut)"));

  roll(images::kNeverReady);
  const Process overtaken = start_waiting({"stack/prod"});
  apply(named(kind, "prod").set("spec", {{"version", 2}}));
  roll(images::kHealthy);
  EXPECT_TRUE(ends(overtaken, 1, "/prod: failed (Superseded)"));
}

TEST_F(Pinned, ItWaitsForAnAutoscalersMinimum) {
  apply(deployment("web"));
  ASSERT_EQ(finish({"deploy/web"}).exit_code, 0);
  apply(named({"autoscaling/v2", "HorizontalPodAutoscaler"}, "web").set("spec", Json::parse(R"({
    "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
    "minReplicas": 3, "maxReplicas": 5})")));
  EXPECT_TRUE(ends(start({"deploy/web"}), 0, "3 Pods updated and available"));
}

TEST_F(Pinned, OneInstantOfReadyIsNotDone) {
  const Labels quickly{{annotations::kDelay, "2s"}, {annotations::kBackOff, "1s"}};
  apply(deployment(
      "web", {.image = images::kExiting, .pod_annotations = quickly, .readiness_probe = false}));
  const Process watch = start({"deploy/web"});
  int looks = 0;
  for (; watch.running(); ++looks) {
    ASSERT_THAT(look({"deploy/web"}).out, Not(HasSubstr("complete")));
    watch.wait(std::chrono::milliseconds(300));
  }
  EXPECT_GT(looks, 1);
  EXPECT_TRUE(ends(watch, 1, "failed (CrashLooping)"));
}

TEST_F(Pinned, OnlyAPodWithNoProbeMustStayReady) {
  apply(deployment("probed"));
  apply(deployment("bare", {.readiness_probe = false}));
  const Process watch = start({"deploy/bare"});
  ASSERT_EQ(kubectl({"rollout", "status", "deploy/probed"}).exit_code, 0);
  EXPECT_EQ(look({"deploy/probed"}).exit_code, 0);
  EXPECT_THAT(look({"deploy/probed", "--stable-for=1h"}).out,
              AllOf(HasSubstr("(Stabilizing)"), HasSubstr("must stay Ready for 1h")));

  ASSERT_TRUE(ends(watch, 0, "complete (RolledOut)"));
  const Object pod = list(kinds::kPod, "app=bare").at(0);
  EXPECT_GE(std::chrono::system_clock::now() -
                parse_time(pod.condition("Ready")["lastTransitionTime"].as_string()).value(),
            std::chrono::seconds(10));
}

TEST_F(Pinned, AGraceBearsCrashes) {
  apply(deployment("web", {.image = images::kCrashing}));
  ASSERT_TRUE(comes_to_show({"deploy/web"}, "failed (CrashLooping)"));
  const Process watch = start({"deploy/web", "--crash-loop-grace=10m"});
  EXPECT_EQ(look({"deploy/web", "--crash-loop-grace=10m"}).exit_code, 4);
  ASSERT_TRUE(says(watch, "/web: "));
  release("web");
  EXPECT_TRUE(ends(watch, 0, "complete"));
}

TEST_F(Pinned, AJobsTimeLimitStillGetsTheReport) {
  apply(stateful_set("db", {.image = images::kNeverReady}));
  const Process watch = start_waiting({"sts/db"});
  watch.signal(SIGTERM);
  EXPECT_TRUE(ends(watch, 128 + SIGTERM, "Pod:       db-0\n"));
  EXPECT_THAT(watch.err(), HasSubstr("a signal ended the watch"));
}

}  // namespace
}  // namespace rootward::testing
