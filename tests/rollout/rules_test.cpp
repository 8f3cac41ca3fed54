// Each rule of docs/reference/verdicts.md, at its edges.
#include <gmock/gmock.h>

#include "rootward/rollout/snapshot.hpp"
#include "tests/rollout/scene.hpp"

namespace rootward::rollout::scenes {
namespace {

using std::chrono::seconds;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr int kLater = 100'000;
const PodSpec kUnready{.container = running(0)};
const PodSpec kOld{.old = true};
const AssessOptions kWatched{.observed_start = at(0)};

Scene lone(const Json& container, const std::string& kind = "ReplicaSet") {
  return Scene(kind, 1).pod({.container = container});
}

TEST(Rules, AnAbsentOrUnobservedWorkloadTimesOutOnlyUnderAWatcher) {
  const auto absent = [](int now, const AssessOptions& options) {
    return Snapshot().assess(Kind("apps/v1", "StatefulSet"), {"shop", "web"}, at(now), options);
  };
  EXPECT_EQ(absent(kLater, {}).reason(), Reason::NotFound);
  EXPECT_EQ(absent(599, kWatched).valid_until(), at(600));
  EXPECT_EQ(absent(600, kWatched).message(),
            "the StatefulSet hard timeout of 10m ran out; there is no such StatefulSet");

  Scene scene = lone(crashing(), "Deployment").set({"metadata", "generation"}, 3);
  EXPECT_EQ(scene.says(kLater), "NotObserved");
  EXPECT_EQ(scene.turns(420, kWatched), "NotObserved > HardTimeout/Unknown");
  EXPECT_EQ(scene.set({"metadata", "deletionTimestamp"}, stamp(0)).says(kLater, kWatched),
            "Deleting");
}

TEST(Rules, EachKindFinishesByItsOwnCounters) {
  for (const std::string& kind : kKinds) {
    EXPECT_EQ(Scene(kind, 1).pod().says(kLater), "RolledOut") << kind;
    EXPECT_EQ(Scene(kind, 0).says(kLater), "NoPodsWanted") << kind;
    EXPECT_EQ(Scene(kind, 2).pod().says(kLater), "Scaling") << kind;
  }
  EXPECT_EQ(Scene("Deployment", 0).without("web-new").says(0), "PodsNotReady");
  EXPECT_EQ(Scene("DaemonSet", 1).pod().set({"status", "numberReady"}, 0).says(0), "RolledOut");
  Scene set = Scene("StatefulSet", 1).pod().set({"status", "currentRevision"}, "web-old");
  EXPECT_EQ(set.says(0), "PodsNotReady");
  EXPECT_EQ(set.set({"spec", "updateStrategy", "type"}, "OnDelete").says(0), "RolledOut");
}

TEST(Rules, OnlyADeploymentWaitsForOldPodsOnceFinished) {
  const auto draining = [](const char* kind) {
    return Scene(kind, 1).pod().pod({.old = true, .deleted = 10}).pod({.old = true, .deleted = 40});
  };
  EXPECT_EQ(draining("Deployment").turns(70), "OldPodsTerminating > RolledOut");
  EXPECT_EQ(draining("Deployment").verdict(0).replicas(), (Replicas{1, 1, 1, 1, 2}));
  EXPECT_EQ(draining("DaemonSet").says(0), "RolledOut");
}

TEST(Rules, TheOldestReplicaSetWithTheTemplateIsCurrent) {
  Scene scene = lone(crashing(), "Deployment");
  scene.add_revision("twin", 3, 5);
  scene.find("web-twin").set({"spec", "template", "spec", "hostname"}, "new");
  EXPECT_EQ(scene.says(0), "CrashLooping web-0");
  scene.find("web-twin").set({"metadata", "creationTimestamp"}, stamp(-5));
  EXPECT_EQ(scene.says(0), "Updating");
}

TEST(Doom, EachWaitingStateHasItsGrace) {
  const std::vector<std::tuple<Json, int, std::string>> rows = {
      {waiting("ErrImagePull", "tag: not found"), 60, "ImagePullFailed"},
      {waiting("ImagePullBackOff", std::string(600, '.') + "manifest unknown"), 60,
       "ImagePullFailed"},
      {waiting("ErrImagePull", "404 Not Found"), 60, "ImagePullFailed"},
      {waiting("ErrImagePull", "timeout"), 240, "ImagePullFailed"},
      {restarted(waiting("ImagePullBackOff"), 9), 240, "ImagePullFailed"},
      {waiting("CreateContainerConfigError", "secret not found"), 120, "BadContainerConfig"},
      {waiting("CreateContainerError"), 240, "BadContainerConfig"}};
  for (const auto& [container, grace, reason] : rows) {
    EXPECT_EQ(lone(container).turns(grace), "PodsNotReady > " + reason + " web-0") << container;
  }
  EXPECT_EQ(lone(waiting("InvalidImageName")).says(-5), "InvalidImage web-0");
  EXPECT_EQ(lone(waiting("ErrImageNeverPull")).says(0), "InvalidImage web-0");
  EXPECT_EQ(lone(waiting("CreateContainerConfigError", "failed to sync")).says(299),
            "PodsNotReady");
}

TEST(Doom, GraceRunsFromTheNewestTransitionElseTheCreation) {
  Scene scene =
      Scene("ReplicaSet", 1).pod({.container = waiting("ErrImagePull", "not found"), .since = 5});
  Json& status = scene.find("web-0").edit("status");
  status.edit("conditions").push_back(condition("Initialized", "True", 100));
  EXPECT_EQ(scene.turns(160), "PodsNotReady > ImagePullFailed web-0");
  status.erase("conditions");
  EXPECT_EQ(scene.turns(65), "PodsNotReady > ImagePullFailed web-0");
  EXPECT_EQ(scene.says(6, {.limits = {.missing_image_grace = seconds(1)}}),
            "ImagePullFailed web-0");
}

TEST(Doom, ACrashLoopIsFourEndedRunsTheLatestShort) {
  const Json backing_off = waiting("CrashLoopBackOff");
  EXPECT_EQ(lone(restarted(backing_off, 2)).says(0), "PodsNotReady");
  EXPECT_EQ(lone(restarted(backing_off, 3, 299)).says(0), "CrashLooping web-0");
  EXPECT_EQ(lone(restarted(backing_off, 3, 300)).says(0), "PodsNotReady");
  EXPECT_EQ(lone(restarted(running(0), 3)).says(0), "PodsNotReady");
  EXPECT_EQ(lone(restarted(running(0), 4)).turns(30), "CrashLooping web-0 > PodsNotReady");
  // A run that has only just ended is the latest.
  EXPECT_EQ(lone(restarted({{"state", run_of(1)}}, 3, 900)).says(0), "CrashLooping web-0");
  EXPECT_EQ(lone(restarted({{"state", run_of(900)}}, 3, 1)).says(0), "PodsNotReady");
  for (const Json& start : {Json(nullptr), Json("1970-01-01T00:00:01Z")}) {
    EXPECT_EQ(lone(crashing().set({"lastState", "terminated", "startedAt"}, start)).says(0),
              "CrashLooping web-0");
  }
  EXPECT_EQ(lone(crashing().set("ready", true)).says(0), "PodsNotReady");
}

TEST(Doom, SparesReadyTerminatingAndEndedPods) {
  Scene scene = Scene("DaemonSet", 3).pod({.container = crashing()});
  scene.pod({.container = crashing(), .deleted = 30})
      .pod({.container = crashing(), .phase = "Failed"});
  scene.find("web-0").set({"status", "conditions"}, Json::array({condition("Ready", "True", 0)}));
  EXPECT_EQ(scene.says(0), "Scaling");
}

TEST(Doom, TheFirstListedReasonWins) {
  Scene scene("Deployment", 4);
  EXPECT_EQ(scene.pod({.container = crashing()}).says(240), "CrashLooping web-0");
  EXPECT_EQ(scene.pod({.container = waiting("CreateContainerError")}).says(240),
            "BadContainerConfig web-0 web-1");
  EXPECT_EQ(scene.pod({.container = waiting("ErrImagePull")}).says(240),
            "ImagePullFailed web-0 web-1 web-2");
  scene.find("web-0").set({"status", "initContainerStatuses"},
                          Json::array({waiting("InvalidImageName", "bad name")}));
  EXPECT_EQ(scene.verdict(240).cause(), Cause::InvalidImage);
  EXPECT_EQ(scene.verdict(240).message(),
            "3 of 3 updated Pods cannot run; Pod web-0: init container app is waiting: "
            "InvalidImageName: bad name");
  EXPECT_EQ(scene.pod().says(240), "PodsNotReady");
}

TEST(Refusals, OnlyThoseThatWaitingCannotMendAreFailures) {
  for (const char* message : {"pods is forbidden", "Pod is invalid", "the webhook denied it"}) {
    EXPECT_EQ(Scene("Deployment", 1).refuse(message).turns(60), "CreateBlocked > CreateRejected");
  }
  const auto late = [](const char* message) {
    return Scene("ReplicaSet", 1).refuse(message, 10).turns(310);
  };
  EXPECT_EQ(late("forbidden: exceeded quota"), "CreateBlocked > HardTimeout/QuotaExceeded");
  EXPECT_EQ(late("forbidden: status unknown for quota"),
            "CreateBlocked > HardTimeout/CreateRefused");
  EXPECT_EQ(late("connection refused"), "CreateBlocked > HardTimeout/CreateRefused");
}

TEST(Refusals, ARefusedReplicaSetCountsOnlyWhileThereIsNone) {
  Scene scene = Scene("Deployment", 1).set({"metadata", "generation"}, 3);
  EXPECT_EQ(scene.progressing("False", "ReplicaSetCreateError", "denied").says(60), "NotObserved");
  EXPECT_EQ(scene.without("web-new").turns(60), "CreateBlocked > CreateRejected");
  EXPECT_EQ(scene.without("ReplicaSet").says(60), "CreateRejected");
  EXPECT_EQ(scene.progressing("False", "ReplicaSetCreateError", "exceeded quota").turns(420),
            "CreateBlocked > HardTimeout/QuotaExceeded");
}

TEST(Rules, APartitionIsReachedOnlyWhenAllIsQuiet) {
  const auto held = [](const PodSpec& first) {
    return Scene("StatefulSet", 2)
        .pod(first)
        .pod()
        .set({"spec", "updateStrategy"}, {{"rollingUpdate", {{"partition", 1}}}});
  };
  EXPECT_EQ(held(kOld).says(kLater), "PartitionReached");
  EXPECT_EQ(held(kOld).verdict(0).replicas().old, 0);
  EXPECT_EQ(held(kOld).pod({.deleted = 30}).says(0), "PodsNotReady");
  EXPECT_EQ(held({.old = true, .container = crashing()}).turns(600),
            "PodsNotReady > HardTimeout/CrashLooping web-0");
  EXPECT_EQ(held(kOld).without("web-1").says(0), "PodsNotReady");  // the counters lag its deletion
  EXPECT_EQ(held(kOld).without("Pod").says(0), "PartitionReached");
  EXPECT_EQ(held(kOld).without("Pod").set({"status", "updatedReplicas"}, 0).says(0), "Updating");
}

TEST(Rules, OnlyAnOrderedStatefulSetIsBlockedByAnOldPod) {
  const PodSpec broken{.old = true, .container = crashing()};
  Scene scene = Scene("StatefulSet", 1).pod(broken);
  EXPECT_EQ(scene.turns(600), "BlockedByOldPod web-0 > HardTimeout/BlockedByOldPod web-0");
  EXPECT_THAT(scene.verdict(0).message(), HasSubstr("delete the old Pod web-0"));
  EXPECT_EQ(scene.set({"spec", "podManagementPolicy"}, "Parallel").says(0), "Updating");
  Scene daemons = Scene("DaemonSet", 1).pod(broken);
  EXPECT_EQ(daemons.says(0), "Updating");
  EXPECT_EQ(daemons.set({"spec", "updateStrategy", "type"}, "OnDelete").says(kLater),
            "OnDelete web-0");
  EXPECT_EQ(daemons.without("Pod").says(kLater), "OnDelete");
}

TEST(Timeouts, ADeadlineCountsOnlyIfItNamesTheCurrentRevision) {
  const auto exceeded = [](const std::string& subject) {
    return Scene("Deployment", 1)
        .pod(kUnready)
        .set({"spec", "progressDeadlineSeconds"}, 90)
        .progressing("False", "ProgressDeadlineExceeded", subject + " has timed out progressing.");
  };
  EXPECT_EQ(exceeded("ReplicaSet \"web-new\"").verdict(0).message(),
            "the Deployment's progress deadline of 1m30s ran out; Pod web-0: container app is "
            "running but not ready");
  EXPECT_EQ(exceeded("ReplicaSet \"web-new2\"").turns(420),
            "PodsNotReady > HardTimeout/NotReady web-0");
  EXPECT_EQ(exceeded("Deployment \"web\"").says(0), "PodsNotReady");
  EXPECT_EQ(exceeded("Deployment \"web\"").without("web-new").says(0),
            "ProgressDeadlineExceeded/NoPodsCreated");
  EXPECT_EQ(exceeded("ReplicaSet \"web-old\"").without("ReplicaSet").says(0),
            "ProgressDeadlineExceeded/Unknown");
}

TEST(Timeouts, EachKindHasItsOwnLimit) {
  const std::vector<int> limits{420, 600, 300, 300};
  const Limits changed{seconds(1), seconds(4), seconds(2), seconds(3)};
  for (std::size_t i = 0; i < kKinds.size(); ++i) {
    const Scene scene = lone(running(0), kKinds[i]);
    EXPECT_EQ(scene.turns(limits[i]), "PodsNotReady > HardTimeout/NotReady web-0");
    EXPECT_EQ(scene.verdict(0, {changed}).valid_until(), at(static_cast<int>(i) + 1));
  }
  EXPECT_EQ(lone(running(0)).says(kLater, {{.replica_set_timeout = Duration::max()}}),
            "PodsNotReady");
}

TEST(Timeouts, TheAnnotationReplacesTheLimitAndAlwaysApplies) {
  Scene scene = lone(running(0), "Deployment").progressing("True", "ReplicaSetUpdated");
  EXPECT_EQ(scene.says(kLater, kWatched), "PodsNotReady");
  scene.set({"metadata", "annotations", "rootward.io/timeout"}, "90s");
  EXPECT_EQ(scene.turns(90), "PodsNotReady > HardTimeout/NotReady web-0");
  EXPECT_THAT(scene.verdict(90).message(), HasSubstr("annotation's limit of 1m30s ran out"));
  for (const std::string bad : {"90", "soon", "0s", "-1m", ""}) {
    scene.set({"metadata", "annotations", "rootward.io/timeout"}, bad);
    EXPECT_EQ(scene.says(kLater), "PodsNotReady");
    EXPECT_THAT(scene.verdict(0).message(),
                HasSubstr("ignored rootward.io/timeout: \"" + bad + '"'));
  }
}

TEST(Timeouts, TheClockRunsFromTheLatestSignOfLife) {
  const std::string expires = "PodsNotReady > HardTimeout/NotReady web-0 web-1";
  Scene scene = Scene("DaemonSet", 3).pod({.container = running(0), .since = 50});
  scene.pod({.container = running(0), .since = 20}).pod({.since = 10});
  EXPECT_EQ(scene.turns(320), expires);
  EXPECT_EQ(scene.turns(330, {.observed_start = at(30)}), expires);
  EXPECT_EQ(scene.set({"spec", "minReadySeconds"}, 30).turns(340), expires);
  scene.find("web-new").set({"metadata", "creationTimestamp"}, stamp(60));
  EXPECT_EQ(scene.turns(360), expires);
}

TEST(Timeouts, AnEmptyRevisionStartsTheClockOnlyIfItIsTheNewest) {
  EXPECT_EQ(Scene("DaemonSet", 1).turns(300), "Scaling > HardTimeout/NoPodsCreated");
  EXPECT_EQ(Scene("DaemonSet", 1).pod({.phase = "Failed"}).says(kLater), "Scaling");
  Scene rolled_back("DaemonSet", 1);
  rolled_back.add_revision("abandoned", 1, 10);
  EXPECT_EQ(rolled_back.says(kLater), "Scaling");
  EXPECT_EQ(rolled_back.turns(300, kWatched), "Scaling > HardTimeout/NoPodsCreated");
}

TEST(Timeouts, TerminatingPodsHoldUpOnlyThoseWhoWaitForThem) {
  Scene scene = Scene("Deployment", 1).pod({.phase = "Failed"}).pod({.old = true, .deleted = 30});
  EXPECT_EQ(scene.says(kLater), "OldPodsTerminating");
  EXPECT_EQ(scene.set({"spec", "strategy", "type"}, "Recreate").turns(450),
            "OldPodsTerminating > HardTimeout/StuckTerminating web-1");
}

TEST(Timeouts, TheCauseIsTheFirstThatHolds) {
  Scene scene("DaemonSet", 5);
  const auto cause = [&] { return scene.verdict(kLater).cause(); };
  scene.pod(kUnready);
  EXPECT_EQ(cause(), Cause::NotReady);
  scene.pod({.container = waiting("ContainerCreating")});
  EXPECT_EQ(cause(), Cause::NotStarted);
  scene.pod({.deleted = 30});
  EXPECT_EQ(cause(), Cause::StuckTerminating);
  scene.find("web-0")
      .edit("status")
      .edit("conditions")
      .push_back(condition("PodScheduled", "False", 0, "Unschedulable", "0/3 nodes"));
  EXPECT_EQ(cause(), Cause::Unschedulable);
  EXPECT_THAT(scene.verdict(kLater).message(), HasSubstr("Pod web-0 has no node: 0/3 nodes"));
  EXPECT_EQ(scene.verdict(0).cause(), Cause::None);
  EXPECT_EQ(Scene("DaemonSet", 2).pod().pod(kOld).says(kLater, kWatched), "HardTimeout/Unknown");
}

TEST(Timeouts, TheOptionalLimitsApplyOnlyWhileActive) {
  AssessOptions options{.limits = {.health_check_timeout = seconds(120)}, .observed_start = at(5)};
  Scene scene = lone(running(10));
  EXPECT_EQ(scene.says(299, options), "PodsNotReady");
  options.active = true;
  EXPECT_EQ(scene.turns(130, options), "PodsNotReady > HealthCheckTimeout/NotReady web-0");
  EXPECT_THAT(scene.verdict(130, options).message(), HasSubstr("health check timeout of 2m"));
  EXPECT_EQ(scene.says(305, options), "HardTimeout/NotReady web-0");

  scene.find("web-0")
      .edit("status")
      .edit("containerStatuses")
      .push_back(waiting("ContainerCreating"));
  EXPECT_EQ(scene.says(299, options), "PodsNotReady");
  options.limits.rollout_timeout = seconds(200);
  EXPECT_EQ(scene.turns(205, options), "PodsNotReady > RolloutTimeout/NotStarted web-0");
  EXPECT_THAT(scene.verdict(205, options).message(), HasSubstr("rollout timeout of 3m20s"));
  options.active = false;
  EXPECT_EQ(scene.says(299, options), "PodsNotReady");
}

TEST(Timeouts, AnnotationsReplaceTheOptionalLimits) {
  AssessOptions options{.observed_start = at(5), .active = true};
  Scene scene = lone(running(10));
  const auto annotate = [&](const std::string& name, const char* value) {
    scene.set({"metadata", "annotations", "rootward.io/" + name}, value);
  };
  annotate("health-check-timeout", "30s");
  EXPECT_EQ(scene.turns(40, options), "PodsNotReady > HealthCheckTimeout/NotReady web-0");

  options.limits = {.health_check_timeout = seconds(20), .rollout_timeout = seconds(50)};
  annotate("health-check-timeout", "0");
  annotate("rollout-timeout", "100s");
  EXPECT_EQ(scene.turns(105, options), "PodsNotReady > RolloutTimeout/NotReady web-0");
  annotate("rollout-timeout", "0");
  EXPECT_EQ(scene.says(299, options), "PodsNotReady");

  annotate("health-check-timeout", "soon");
  annotate("rollout-timeout", "-1m");
  EXPECT_EQ(scene.turns(30, options), "PodsNotReady > HealthCheckTimeout/NotReady web-0");
  const std::string message = scene.verdict(0, options).message();
  EXPECT_THAT(message, HasSubstr("ignored rootward.io/health-check-timeout: \"soon\""));
  EXPECT_THAT(message, HasSubstr("ignored rootward.io/rollout-timeout: \"-1m\""));
}

TEST(PartialInput, WithoutPodsNothingIsDoomedOrStalled) {
  for (const std::string& kind : kKinds) {
    const Scene scene = lone(crashing(), kind).without("Pod");
    EXPECT_EQ(scene.says(kLater), "PodsNotReady") << kind;
    EXPECT_THAT(scene.verdict(0).message(), HasSubstr("(judged without its Pods)"));
    EXPECT_THAT(Scene(kind, 1).verdict(0).message(), Not(HasSubstr("without")));
  }
  const Scene scene = Scene("Deployment", 2).pod().pod(kOld).without("Pod");
  EXPECT_EQ(scene.says(0), "Updating");
  EXPECT_EQ(scene.verdict(0).replicas(), (Replicas{2, 1, 2, 2, 1}));
}

TEST(PartialInput, WithoutReplicaSetsADeploymentSpeaksForItself) {
  EXPECT_EQ(Scene("Deployment", 1).pod().without("ReplicaSet").verdict(0).message(),
            "1 Pod updated and available (judged without its ReplicaSets and Pods)");
  Scene scene = Scene("Deployment", 1).without("ReplicaSet");
  scene.set({"status", "conditions"},
            Json::array({condition("ReplicaFailure", "True", 0, "FailedCreate", "forbidden")}));
  EXPECT_EQ(scene.says(60), "CreateRejected");
}

TEST(PartialInput, WithoutControllerRevisionsPodsStillCount) {
  for (const char* kind : {"StatefulSet", "DaemonSet"}) {
    Scene scene = Scene(kind, 3).pod(kOld).pod(kOld).pod({.container = crashing()});
    EXPECT_EQ(scene.without("ControllerRevision").says(0), "CrashLooping web-2") << kind;
    EXPECT_THAT(scene.verdict(0).message(), HasSubstr("without its ControllerRevisions)"));
  }
}

TEST(PartialInput, AnOldServersStatefulSetLacksCounters) {
  Scene scene = Scene("StatefulSet", 1).pod();
  scene.workload.edit("status").erase("availableReplicas");
  scene.workload.edit("status").erase("updatedReplicas");
  EXPECT_EQ(scene.says(0), "RolledOut");
  EXPECT_EQ(Scene(scene).set({"spec", "minReadySeconds"}, 5).verdict(0).replicas().available, 0);
  EXPECT_EQ(Scene(scene).set({"status", "replicas"}, 2).verdict(0).replicas().available, 0);
  EXPECT_EQ(scene.set({"status", "currentRevision"}, "web-old").verdict(0).replicas().updated, 0);
}

TEST(PartialInput, AManifestWasNeverAppliedAndOwnsNothing) {
  for (const std::string& kind : kKinds) {
    Scene scene(kind, 0);
    scene.set({"metadata"}, {{"name", "web"}}).set({"status"}, {{"replicas", 0}});
    EXPECT_EQ(scene.verdict(0).message(), "it has no status, so it was never applied") << kind;
    scene.workload.erase("status");
    EXPECT_EQ(scene.says(0), "NotObserved") << kind;
  }
  EXPECT_EQ(Scene("Deployment", 1).set({"status"}, {}).verdict(0).message(),
            "its controller has not seen generation 2");

  Scene scene = lone(crashing());
  scene.workload.edit("metadata").erase("uid");
  scene.find("web-0").edit("metadata").edit("ownerReferences").edit(0).erase("uid");
  EXPECT_EQ(scene.says(0), "PodsNotReady");
}

TEST(Assess, RefusesOtherKinds) {
  Scene scene("StatefulSet", 1);
  EXPECT_THAT([&] { scene.set({"apiVersion"}, "example.com/v1").verdict(0); },
              ::testing::ThrowsMessage<Error>(HasSubstr("cannot judge the kind \"StatefulSet\"")));
}

}  // namespace
}  // namespace rootward::rollout::scenes
