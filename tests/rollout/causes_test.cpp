// What Pods' histories and Events show, at the edges.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "rootward/rollout/diagnosis.hpp"
#include "tests/rollout/scene.hpp"

namespace rootward::rollout::scenes {
namespace {

using std::chrono::seconds;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr int kDay = 86'400;

Json ended(int started, int finished, int code = 1, const char* reason = "Error") {
  return {{"terminated",
           {{"exitCode", code},
            {"reason", reason},
            {"startedAt", stamp(started)},
            {"finishedAt", stamp(finished)}}}};
}

Json after(Json container, int restarts, const Json& run) {
  return container.set("restartCount", restarts).set("lastState", run);
}

Scene with_spec(Scene scene, Json container) {
  scene.find("web-0").set({"spec", "containers"}, Json::array({container.set("name", "app")}));
  return scene;
}

// One Pod, which is Ready.
Scene serving(Json container, int since) {
  Scene scene = Scene("Deployment", 1).pod({.since = since});
  scene.find("web-0")
      .set({"status", "containerStatuses"}, Json::array({container.set("ready", true)}))
      .set({"metadata", "creationTimestamp"}, stamp(0));
  return scene;
}

Scene stuck(const Json& container, const char* kind = "ReplicaSet") {
  return Scene(kind, 1).pod({.container = container});
}

Scene& reject(Scene& scene, int when, const char* reason, const char* message = "no") {
  scene.pod({.since = when, .phase = "Failed"});
  scene.owned.back().set({"status", "reason"}, reason).set({"status", "message"}, message);
  return scene;
}

std::string advice(const Scene& scene, int now) {
  return findings(scene.verdict(now)).at(0).advice();
}

TEST(Stability, APodWithNoCheckMustStayReady) {
  const Scene bare = with_spec(serving(running(5), 5), {});
  EXPECT_EQ(bare.turns(15), "Stabilizing > RolledOut");
  EXPECT_EQ(bare.says(5, {{.stable_for = seconds(0)}}), "RolledOut");
  EXPECT_EQ(Scene(bare).set({"spec", "minReadySeconds"}, 1).says(6), "RolledOut");
  for (const char* probe : {"readinessProbe", "startupProbe"}) {
    Scene probed = with_spec(bare, {{probe, {{"periodSeconds", 1}}}});
    EXPECT_EQ(probed.says(5), "RolledOut") << probe;
    EXPECT_EQ(probed.turns(65, {{.stable_for = seconds(60)}}), "Stabilizing > RolledOut");
    probed.set({"metadata", "annotations", "rootward.io/stable-for"}, "1h");
    EXPECT_EQ(probed.turns(3605), "Stabilizing > RolledOut");
  }
}

TEST(Stability, OnlyTheMainContainersProbeCounts) {
  const Json proxy{{"name", "proxy"}, {"readinessProbe", {{"periodSeconds", 1}}}};
  Scene scene = with_spec(serving(running(5), 5), {});
  Object& pod = scene.find("web-0");
  pod.edit("spec").edit("containers").push_back(proxy);
  EXPECT_EQ(scene.says(6), "Stabilizing");
  pod.set({"spec", "containers"}, Json::array({proxy, {{"name", "app"}}}));
  EXPECT_EQ(scene.says(6), "RolledOut");
  pod.set({"metadata", "annotations", "kubectl.kubernetes.io/default-container"}, "app");
  EXPECT_EQ(scene.says(6), "Stabilizing");
}

TEST(Stability, IsNoTimeoutAndCanBeReadFromTheStatus) {
  const AssessOptions hurried{
      .limits = {.rollout_timeout = seconds(8)}, .observed_start = at(0), .active = true};
  EXPECT_EQ(with_spec(serving(running(5), 5), {}).turns(15, hurried), "Stabilizing > RolledOut");
  Scene podless = serving(running(0), 0).without("Pod");
  EXPECT_EQ(podless.progressing("True", "NewReplicaSetAvailable")
                .turns(20, {{.stable_for = seconds(20)}}),
            "Stabilizing > RolledOut");
}

TEST(Stability, OnDeleteWaitsForThePodsThatWereReplaced) {
  for (const char* kind : {"StatefulSet", "DaemonSet"}) {
    Scene scene = Scene(kind, 2).pod({.old = true});
    scene.set({"spec", "updateStrategy", "type"}, "OnDelete");
    EXPECT_EQ(scene.says(1), "Updating") << kind;
    EXPECT_EQ(Scene(scene).pod({.container = waiting("ErrImagePull", "not found")}).turns(60),
              "Updating > ImagePullFailed web-1");
    EXPECT_EQ(scene.pod().says(1), "OnDelete web-0") << kind;
  }
}

TEST(Stability, ARunMustClearlyOutlastTheOneBefore) {
  EXPECT_EQ(serving(after(running(20), 1, ended(17, 20)), 20).turns(30), "Stabilizing > RolledOut");
  EXPECT_EQ(serving(after(running(40), 1, ended(0, 40)), 40).turns(120), "Stabilizing > RolledOut");
  EXPECT_EQ(serving(after(running(400), 1, ended(0, 400)), 400).says(400), "RolledOut");
  EXPECT_EQ(serving(after(running(200), 9, ended(100, 103)), 200).turns(210),
            "CrashLooping web-0 > RolledOut");
}

TEST(Stability, CountersThatLagAPodDoNotFinishIt) {
  const auto counted = [](Scene scene) {
    scene.set({"status", "replicas"}, 1);
    return scene.set({"status", "readyReplicas"}, 1)
        .set({"status", "availableReplicas"}, 1)
        .says(1);
  };
  EXPECT_EQ(counted(stuck(after(waiting("CrashLoopBackOff"), 1, ended(-3, 0)))), "Stabilizing");
  EXPECT_EQ(counted(with_spec(stuck(waiting("ContainerCreating")), {})), "Stabilizing");
  EXPECT_EQ(counted(stuck(running(0))), "RolledOut");
  Scene evicted("ReplicaSet", 1);
  EXPECT_EQ(counted(reject(evicted, 0, "Evicted", "exceeds the total limit")), "Stabilizing");
}

TEST(Crashes, AnOldPodsRestartCountIsNoLoop) {
  const auto old = [](const Json& container) {
    Scene scene = stuck(container, "DaemonSet");
    scene.find("web-0").set({"metadata", "creationTimestamp"}, stamp(-90 * kDay));
    return scene;
  };
  const Json starting = waiting("ContainerCreating");
  EXPECT_EQ(old(after(starting, 7, ended(-3, 0, 255, "Unknown"))).says(1), "PodsNotReady");
  EXPECT_EQ(old(after(running(0), 7, ended(-3, 0))).says(1), "PodsNotReady");
  const auto held = [](const char* pause) {
    return after(waiting("CrashLoopBackOff", fmt::format("back-off {} restarting", pause)), 7,
                 ended(-3, 0));
  };
  EXPECT_EQ(old(held("10s")).says(9), "PodsNotReady");
  EXPECT_EQ(old(held("40s")).says(1), "CrashLooping web-0");
}

TEST(Crashes, AGraceReplacesTheCount) {
  Scene scene = stuck(crashing());
  EXPECT_EQ(scene.turns(900, {{.crash_loop_grace = seconds(900)}}),
            "PodsNotReady > CrashLooping web-0");
  scene.set({"metadata", "annotations", "rootward.io/crash-loop-grace"}, "1m");
  EXPECT_EQ(scene.turns(60), "PodsNotReady > CrashLooping web-0");
}

TEST(Crashes, OfSomePodsAreTheCauseOfTheTimeout) {
  Scene scene = Scene("ReplicaSet", 3).pod({.container = crashing()});
  EXPECT_EQ(scene.pod({.container = crashing()}).pod().turns(300),
            "PodsNotReady > HardTimeout/CrashLooping web-0 web-1");
}

TEST(Graces, StartWithTheFault) {
  Scene scene = stuck(waiting("ErrImagePull", "not found"), "StatefulSet");
  const Json init{{"name", "init"}, {"ready", true}, {"state", ended(0, 300, 0, "Completed")}};
  scene.find("web-0").set({"status", "initContainerStatuses"}, Json::array({init}));
  EXPECT_EQ(scene.turns(360), "PodsNotReady > ImagePullFailed web-0");
  // A large image took this long to fail.
  scene.event("web-0", "Failed", "Failed to pull image: not found", 400);
  EXPECT_EQ(scene.turns(460), "PodsNotReady > ImagePullFailed web-0");
}

TEST(Graces, APullThatIsBeingRetriedIsNotFailing) {
  Scene scene = stuck(waiting("ErrImagePull", "i/o timeout"), "StatefulSet");
  scene.event("web-0", "Failed", "Failed to pull image: i/o timeout", 0);
  EXPECT_EQ(scene.says(240), "ImagePullFailed web-0");
  EXPECT_EQ(scene.event("web-0", "Pulling", "Pulling image", 20).says(240), "PodsNotReady");
  EXPECT_EQ(scene.event("web-0", "Failed", "Failed to pull image: i/o timeout", 50).says(290),
            "ImagePullFailed web-0");
}

TEST(Graces, AStartupProbesBudgetIsNoStall) {
  const Json probe{{"startupProbe", {{"periodSeconds", 10}, {"failureThreshold", 100}}}};
  EXPECT_EQ(with_spec(stuck(running(0)), probe).turns(1000),
            "PodsNotReady > HardTimeout/NotReady web-0");
  EXPECT_EQ(with_spec(stuck(running(0).set("started", true)), probe).says(300),
            "HardTimeout/NotReady web-0");
  Scene scene = with_spec(stuck(running(0), "Deployment"), probe);
  scene.progressing("False", "ProgressDeadlineExceeded", "ReplicaSet \"web-new\" has timed out");
  EXPECT_EQ(scene.turns(1000), "PodsNotReady > ProgressDeadlineExceeded/NotReady web-0");
}

TEST(Waiting, EachOfTheKubeletsErrorsFails) {
  for (const char* reason : {"ImageInspectError", "SignatureValidationFailed",
                             "RegistryUnavailable", "ErrImagePull", "ImagePullBackOff"}) {
    EXPECT_EQ(stuck(waiting(reason)).says(240), "ImagePullFailed web-0") << reason;
  }
  for (const char* reason : {"CreateContainerError", "CreateContainerConfigError",
                             "RunContainerError", "PreCreateHookError", "PreStartHookError"}) {
    EXPECT_EQ(stuck(waiting(reason)).says(240), "BadContainerConfig web-0") << reason;
  }
}

TEST(Waiting, ABareBackOffTakesItsCauseFromTheEvent) {
  Scene scene = stuck(waiting("ImagePullBackOff", "Back-off pulling image \"web\""));
  scene.event("web-0", "Failed", "Failed to pull image \"web\": no match for platform", 0);
  EXPECT_EQ(scene.turns(60), "PodsNotReady > ImagePullFailed web-0");
  EXPECT_THAT(advice(scene, 60), HasSubstr("architecture"));
}

TEST(Rejections, CountOnlyAPodsOwnFaultOfLate) {
  Scene scene("Deployment", 1);
  EXPECT_EQ(reject(reject(scene, 0, "SysctlForbidden"), 1, "SysctlForbidden").says(100), "Scaling");
  EXPECT_EQ(reject(scene, 2, "SysctlForbidden").turns(30),
            "Scaling > PodsRejected web-0 web-1 web-2");
  EXPECT_EQ(Scene(scene).pod({.since = 40}).says(41), "RolledOut");

  for (const auto& [reason, message] :
       {std::pair{"Evicted", "The node was low on resource: ephemeral-storage"},
        std::pair{"Preempting", "Preempted in order to admit critical pod"},
        std::pair{"Terminated", "imminent node shutdown"}, std::pair{"OutOfcpu", "no room"}}) {
    Scene unlucky("Deployment", 1);
    for (int i = 0; i < 10; ++i) reject(unlucky, i * 10, reason, message);
    EXPECT_EQ(unlucky.says(100), "Scaling") << reason;
  }
}

TEST(Advice, NamesAnAbandonedPodThatNeverBecameReady) {
  Scene scene = Scene("StatefulSet", 1).pod({.old = true, .container = running(0)});
  EXPECT_EQ(scene.says(100), "Updating");
  scene.set({"status", "currentRevision"}, "web-first");
  EXPECT_EQ(scene.turns(60), "Updating > BlockedByOldPod web-0");
  EXPECT_THAT(advice(scene, 600), HasSubstr("delete pod web-0"));
}

TEST(Advice, NeverGoesBackToARevisionThatIsBroken) {
  Scene scene = stuck(crashing(), "Deployment");
  EXPECT_THAT(advice(scene, 0), HasSubstr("undo deployment/web`"));
  EXPECT_THAT(advice(Scene(scene).pod({.old = true}), 0), HasSubstr("--to-revision=1`"));
  EXPECT_THAT(advice(Scene(scene).pod({.old = true, .container = crashing()}), 0),
              HasSubstr("rollout history"));
  scene.add_revision("left", 1, 10);
  EXPECT_THAT(advice(scene, 10), HasSubstr("rollout history"));
}

TEST(Advice, FitsEachWayThatAPullOrAHookFails) {
  for (const auto& [message, words] :
       {std::pair{"429 Too Many Requests", "rate-limited"},
        std::pair{"write /var/lib: no space left on device", "no room"},
        std::pair{"error getting credentials: executable file not found", "refuses the node"}}) {
    EXPECT_THAT(advice(stuck(waiting("ErrImagePull", message)), 240), HasSubstr(words));
  }
  for (const Json& hook :
       {waiting("PostStartHookError", "hunter2"), waiting("PostStartHookError: hunter2")}) {
    const Verdict verdict = stuck(hook).verdict(300);
    const Finding found = findings(verdict).at(0);
    EXPECT_THAT(found.advice(), HasSubstr("postStart hook"));
    EXPECT_THAT(found.probe_output(), HasSubstr("hunter2"));
    EXPECT_THAT(verdict.message() + found.state() + found.summary(), Not(HasSubstr("hunter2")));
  }
}

TEST(Events, ShowThatAStatefulSetsOrDaemonSetsPodsAreRefused) {
  for (const char* kind : {"StatefulSet", "DaemonSet"}) {
    Scene scene = Scene(kind, 2).event("web", "FailedCreate", "Error creating: is forbidden", 5);
    EXPECT_EQ(scene.turns(65), "CreateBlocked > CreateRejected") << kind;
    EXPECT_EQ(scene.pod({.since = 10}).says(65), "Scaling") << kind;
    EXPECT_EQ(Scene(kind, 1).event("web", "FailedCreate", "forbidden", -10).says(65), "Scaling");
    EXPECT_EQ(Scene(kind, 1).event("web", "FailedCreate", "forbidden: exceeded quota", 0).says(600),
              "HardTimeout/QuotaExceeded");
  }
}

TEST(Events, AScaleUpComesBeforeTheAdviceToAddNodes) {
  Scene scene = Scene("ReplicaSet", 1).pod({.container = waiting("")});
  scene.find("web-0").set(
      "status",
      {{"conditions", Json::array({condition("PodScheduled", "False", 0, "Unschedulable")})}});
  scene.event("web-0", "FailedScheduling", "0/3 nodes are available", 200);
  EXPECT_THAT(advice(scene, 300), StartsWith("Add nodes"));
  scene.event("web-0", "TriggeredScaleUp", "pod triggered scale-up", 10);
  EXPECT_THAT(scene.verdict(20).event(), StartsWith("TriggeredScaleUp"));
  EXPECT_THAT(advice(scene, 300), AllOf(HasSubstr("autoscaler"), Not(HasSubstr("Add nodes"))));
}

TEST(Events, OfAnEarlierStageDoNotMislead) {
  Scene scene = stuck(running(100)).event("web-0", "FailedAttachVolume", "Multi-Attach error", 5);
  scene.event("web-0", "Unhealthy", "Readiness probe failed: hunter2", 110);
  EXPECT_EQ(scene.verdict(120).event(), "Unhealthy: Readiness probe failed");
  EXPECT_THAT(findings(scene.verdict(400)).at(0).probe_output(), HasSubstr("hunter2"));
}

}  // namespace
}  // namespace rootward::rollout::scenes
