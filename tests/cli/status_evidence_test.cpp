// What Events and failed Pods tell `rootward status`, and what it must not make of them.
#include <fmt/core.h>
#include "tests/cli/watch_fixture.hpp"

namespace rootward::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

const Kind kServiceAccount("v1", "ServiceAccount");

class Evidence : public StatusWatch {
 protected:
  // From what kubectl saves, judged `later` than now.
  RunResult from_file(const std::string& target, Duration later = {}) const {
    const RunResult saved =
        kubectl({"get", "deploy,sts,ds,rs,controllerrevisions,pods,events", "-o", "json"});
    return run({built_program("rootward"), "status", target, "-f", "-", "--now",
                format_time(std::chrono::system_clock::now() + later)},
               {.input = saved.out});
  }

  RunResult look_later(const std::string& target, Duration later) const {
    return look({target, "--now", format_time(std::chrono::system_clock::now() + later)});
  }
};

TEST_F(Evidence, PodsThatTheKubeletKeepsRejectingFailEachKind) {
  const Json sysctls = Json::array({{{"name", "kernel.msgmax"}, {"value", "1"}}});
  const WorkloadOptions forbidden{.pod_spec = {{"securityContext", {{"sysctls", sysctls}}}}};
  // A DaemonSet backs off, so it takes the longest. The others replace Pods as fast as they can.
  const Process daemons = start({"ds/c"});
  apply(daemon_set("c", forbidden));
  const auto expect_rejected = [&](const Process& watch, const char* target) {
    EXPECT_TRUE(ends(watch, 1, "failed (PodsRejected)"));
    EXPECT_THAT(watch.out(), HasSubstr("SysctlForbidden"));
    EXPECT_TRUE(comes_to_show({target}, "failed (PodsRejected)"));
    EXPECT_EVENTUALLY_EQ(from_file(target).exit_code, 1) << target;
    kubectl({"delete", target});
  };
  for (const auto& [workload, target] : {std::pair{deployment("a", forbidden), "deploy/a"},
                                         std::pair{stateful_set("b", forbidden), "sts/b"}}) {
    const Process watch = start({target});
    ASSERT_TRUE(says(watch, "waiting for it to be created"));
    apply(workload);
    expect_rejected(watch, target);
  }
  expect_rejected(daemons, "ds/c");
}

TEST_F(Evidence, OnlyEvictionsForAPodsOwnFaultCount) {
  const Process watch = start({"deploy/greedy"});
  apply(deployment("greedy", {.image = images::kOverStorageLimit,
                              .replicas = 2,
                              .pod_annotations = {{annotations::kDelay, "1s"}},
                              .readiness_probe = false}));
  apply(deployment("unlucky", {.replicas = 3}));
  for (const Eviction why : {Eviction::NodePressure, Eviction::Preemption, Eviction::Shutdown}) {
    ASSERT_EQ(finish({"deploy/unlucky"}).exit_code, 0);
    for (const Object& pod : list(kinds::kPod, "app=unlucky")) {
      if (pod["status"]["phase"] == "Running") cluster.evict(pod.key(), why);
    }
  }
  EXPECT_EQ(finish({"deploy/unlucky"}).exit_code, 0);
  EXPECT_TRUE(ends(watch, 1, "the kubelet keeps evicting its Pods"));
}

TEST_F(Evidence, RefusedPodsAreExplainedForEveryKind) {
  const WorkloadOptions orphan{.service_account = "absent"};
  apply(deployment("a", orphan));
  apply(stateful_set("b", orphan));
  apply(daemon_set("c", orphan));
  for (const char* target : {"deploy/a", "sts/b", "ds/c"}) {
    EXPECT_TRUE(comes_to_show({target}, "progressing (CreateBlocked)"));
    const auto rejected = AllOf(HasSubstr("failed (CreateRejected)"),
                                HasSubstr("serviceaccount \"absent\" not found"));
    EXPECT_THAT(look_later(target, std::chrono::minutes(2)).out, rejected);
    EXPECT_THAT(from_file(target, std::chrono::minutes(2)).out, rejected);
  }
  account = cluster.service_account(
      key("deaf"), {.rules = {{{"apps"}, {"*"}, {"list"}}, {{""}, {"pods"}, {"list"}}}});
  EXPECT_THAT(look({"sts/b"}).err, HasSubstr("judged without Events"));
  account.reset();
  apply(named(kServiceAccount, "absent"));
  EXPECT_TRUE(ends(start({}), 0, "3 workloads: 3 complete"));
}

TEST_F(Evidence, AnOldFailureEndsAWatchOnlyWhenItIsSeenAfresh) {
  const auto unpullable = [](const char* name, const char* back_off) {
    return deployment(name, {.image = images::kUnpullable,
                             .pod_annotations = {{annotations::kBackdate, "5m"},
                                                 {annotations::kDelay, "100ms"},
                                                 {annotations::kBackOff, back_off}}});
  };
  apply(unpullable("fixed", "1h"));
  apply(unpullable("again", "2s"));
  ASSERT_TRUE(comes_to_show({"deploy/fixed"}, "failed (ImagePullFailed)"));
  const Process fixed = start({"deploy/fixed"});
  ASSERT_TRUE(says(fixed, "in case this has been fixed: 1 of 1 updated Pod cannot run"));
  release("fixed");
  EXPECT_TRUE(ends(fixed, 0, "complete"));

  ASSERT_TRUE(comes_to_show({"deploy/again"}, "failed (ImagePullFailed)"));
  EXPECT_TRUE(ends(start({"deploy/again", "--timeout=45s"}), 1, "failed (ImagePullFailed)"));

  // Only a new revision can mend this one.
  apply(deployment("hopeless", {.image = images::kInvalid}));
  ASSERT_TRUE(comes_to_show({"deploy/hopeless"}, "failed"));
  EXPECT_THAT(finish({"deploy/hopeless"}).out, Not(HasSubstr("has been fixed")));
}

TEST_F(Evidence, EachWayThatAPullFailsIsNamedOnOldKubeletsToo) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {images::kWrongPlatform, "architecture"},
      {images::kUnsigned, "Sign the image"},
      {images::kRegistryUnavailable, "registry is up"},
      {images::kShortName, "short name"},
      {images::kUnpullable, "Push the image"}};
  const auto name = [](std::size_t i, const char* kubelet) {
    return fmt::format("{}-{}", kubelet + 2, i);
  };
  for (const char* kubelet : {"1.31", "1.34"}) {
    for (std::size_t i = 0; i < cases.size(); ++i) {
      apply(replica_set(name(i, kubelet), {.image = cases[i].first,
                                           .pod_annotations = {{annotations::kKubelet, kubelet},
                                                               {annotations::kBackdate, "5m"},
                                                               {annotations::kBackOff, "1h"}}}));
    }
  }
  for (const char* kubelet : {"1.31", "1.34"}) {
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const Arguments target{"rs/" + name(i, kubelet)};
      if (cases[i].first != images::kShortName) {
        ASSERT_TRUE(comes_to_show(target, "ImagePullBackOff"));
      }
      EXPECT_TRUE(comes_to_show(target, cases[i].second));
      EXPECT_THAT(look(target).out, HasSubstr("failed (ImagePullFailed)"));
    }
  }
}

TEST_F(Evidence, TheMostTellingEventIsShownWhileWaitingAndAfter) {
  apply(stateful_set(
      "db", {.image = images::kMultiAttach, .pod_annotations = {{annotations::kDelay, "1s"}}}));
  ASSERT_EVENTUALLY(detail::contains(kubectl({"get", "events"}).out, "FailedMount"));
  const Process watch = start({"sts/db"});
  ASSERT_TRUE(says(watch, "still waiting: "));
  EXPECT_THAT(watch.out(), HasSubstr("Multi-Attach error"));
  EXPECT_THAT(look_later("sts/db", std::chrono::minutes(11)).out,
              HasSubstr("Event:     FailedAttachVolume: Multi-Attach error"));
}

TEST_F(Evidence, ALivenessProbesKillsAreNamed) {
  const Process watch = start({"deploy/web"});
  apply(deployment("web", {.image = images::kKilledByLiveness,
                           .pod_annotations = {{annotations::kBackOff, "100ms"}}}));
  EXPECT_TRUE(ends(watch, 1, "killed by its liveness probe"));
}

TEST_F(Evidence, TheUndoAdviceSkipsRevisionsThatFailed) {
  apply(deployment("web"));
  ASSERT_EQ(finish({"deploy/web"}).exit_code, 0);
  for (const char* tag : {":2", ":3"}) {
    apply(deployment("web", {.image = fmt::format("{}{}", images::kInvalid, tag)}));
    ASSERT_TRUE(comes_to_show({"deploy/web"}, fmt::format("{}{}", images::kInvalid, tag)));
  }
  EXPECT_TRUE(comes_to_show({"deploy/web"}, "rollout undo deployment/web --to-revision=1`"));
}

TEST_F(Evidence, AProgramsOutputStaysOutOfPipesUnlessItIsAskedFor) {
  const Labels secrets{{annotations::kLog, "log hunter2\n"},
                       {annotations::kTerminationMessage, "message hunter2"},
                       {annotations::kProbeOutput, "probe hunter2"}};
  const Process watch = start({"deploy/crash"});
  apply(deployment("crash", {.image = images::kCrashing, .pod_annotations = secrets}));
  apply(deployment("probe", {.image = images::kNeverReady, .pod_annotations = secrets})
            .set({"metadata", "annotations", "rootward.io/timeout"}, "1s"));
  for (const char* secret : {"| log hunter2", "message hunter2", "probe hunter2"}) {
    EXPECT_TRUE(comes_to_show({"--log-lines=5"}, secret));
  }
  EXPECT_TRUE(ends(watch, 1, fmt::format("`kubectl -n {} logs crash-", ns)));
  for (const std::string& text :
       {watch.out() + watch.err(), look({}).out, look({"-o", "json"}).out,
        finish({"deploy/probe", "--timeout=6s"}).out, from_file("deploy").out}) {
    EXPECT_THAT(text, AllOf(HasSubstr("Pod"), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(Evidence, NothingIsDroppedInSilence) {
  const RunResult nowhere = look({"-n", "no-such-place"});
  EXPECT_EQ(nowhere.exit_code, 2);
  EXPECT_THAT(nowhere.err, HasSubstr("has no namespace \"no-such-place\""));
  EXPECT_EQ(finish({"deploy/web", "-n", "no-such-place"}).exit_code, 2);

  apply(deployment("web"));
  Json job = named({"batch/v1", "Job"}, "migrate");
  apply(job.set({"spec", "template"},
                pod_template("migrate", {.pod_spec = {{"restartPolicy", "Never"}}})));
  EXPECT_THAT(finish({"--skip=job"}).err, HasSubstr("skipped: every Job"));
  EXPECT_THAT(look({}).out, HasSubstr("/migrate: progressing"));
  EXPECT_EQ(look({"deploy/web"}).err, "");
}

TEST(EvidenceOfNodes, RebootsAreNoCrashesAndALostNodeIsNamed) {
  Cluster cluster({.nodes = 2});
  const Json init = Json::array({{{"name", "init"}, {"image", images::kHealthy}}});
  cluster.apply_object(daemon_set("agent", {.pod_spec = {{"initContainers", init}}}));
  cluster.apply_object(stateful_set("db", {.pod_spec = {{"nodeName", "node-2"}}}));
  const auto status = [&](Arguments rest) {
    return run(watch_command(cluster.kubeconfig(), "default", std::move(rest)));
  };
  for (int reboot = 1; reboot <= 5; ++reboot) {
    ASSERT_EQ(status({}).exit_code, 0);
    cluster.reboot_node("node-1",
                        {.down_for = std::chrono::seconds(1), .containers_lost = reboot == 5});
    EXPECT_THAT(status({"--watch=false"}).out, Not(HasSubstr("failed"))) << reboot;
  }
  ASSERT_EQ(status({}).exit_code, 0);

  cluster.lose_node("node-2");
  const std::string later = format_time(std::chrono::system_clock::now() + std::chrono::hours(1));
  EXPECT_EVENTUALLY(detail::contains(status({"sts/db", "--watch=false", "--now", later}).out,
                                     "cause NodeLost)\n  the StatefulSet hard timeout of 10m ran "
                                     "out; Pod db-0 is not Ready though its containers were, so "
                                     "its node node-2"));
}

}  // namespace
}  // namespace rootward::testing
