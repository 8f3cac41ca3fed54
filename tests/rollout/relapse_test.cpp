// What a tracker makes of a revision that does not last, and whom it tells.
#include <fmt/core.h>
#include "tests/rollout/tracking_fixture.hpp"

namespace rootward::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using Relapse = Tracking;

TEST_F(Relapse, ARevisionThatCrashesSoonAfterCompletingHasFailed) {
  start();
  apply(deployment(
      "web", {.image = images::kCrashingLater, .pod_annotations = {{annotations::kDelay, "1h"}}}));
  only("RolloutComplete");
  end_delay("app=web");
  await_state("1 CrashLooping active");
  EXPECT_THAT(only("RolloutFailed"), HasSubstr("revision 1"));
  release_all();
  await_state("1 RolledOut");
  EXPECT_EVENTUALLY_EQ(events("RolloutComplete").size(), 2U);
}

TEST_F(Relapse, ScalingToZeroCompletesNothing) {
  start();
  const auto scale = [&](int replicas) {
    apply(deployment("web", {.image = images::kNeverReady, .replicas = replicas}));
  };
  scale(1);
  await_state("1 PodsNotReady active");
  scale(0);
  await_state("1 NoPodsWanted");
  scale(1);
  await_state("1 PodsNotReady active");
  EXPECT_EQ(outcomes(), Lines());
  release_all();
  EXPECT_THAT(only("RolloutComplete"), HasSubstr("1 Pod updated and available"));
}

TEST_F(Relapse, EventsReachTheTrackersVerdicts) {
  start({.limits = {.refusal_grace = std::chrono::seconds(1)}});
  apply(stateful_set("web", {.service_account = "absent"}));
  await_state("1 CreateRejected active");
  EXPECT_THAT(only("RolloutFailed"), HasSubstr("serviceaccount \"absent\" not found"));
}

TEST_F(Relapse, NoTextOfAPodLeavesItsNamespace) {
  start();
  const Object wide =
      cluster.apply_object(named({"rbac.authorization.k8s.io/v1", "ClusterRole"}, ns));
  const auto told_in_default = [&] {
    return cluster
        .kubectl({"get", "events", "-n", "default", "-o", "json", "--field-selector",
                  "involvedObject.uid=" + wide.uid()})
        .out;
  };
  apply(owned_by(deployment("probe", {.image = images::kNeverReady,
                                      .pod_annotations = {{annotations::kProbeOutput, "hunter2"}}})
                     .set({"metadata", "annotations", "rootward.io/timeout"}, "2s"),
                 wide));
  apply(
      owned_by(deployment("image", {.image = fmt::format("{}:hunter2", images::kInvalid)}), wide));
  apply(owned_by(
      deployment("fine").set({"metadata", "annotations", "rootward.io/timeout"}, "hunter2"), wide));
  await_state("1 InvalidImage active", "image");
  ASSERT_THAT(tracked("image").verdict().message(), HasSubstr("hunter2"));
  ASSERT_EVENTUALLY(detail::contains(kubectl({"get", "events"}).out, "failed: hunter2"));
  ASSERT_EVENTUALLY(detail::contains(told_in_default(), "RolloutTimedOut") &&
                    detail::contains(told_in_default(), "RolloutComplete") &&
                    detail::contains(told_in_default(), "RolloutFailed"));
  stop();
  EXPECT_THAT(told_in_default(),
              AllOf(HasSubstr("rootward status -n " + ns), Not(HasSubstr("hunter2"))));
}

}  // namespace
}  // namespace rootward::testing
