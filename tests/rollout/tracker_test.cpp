// Each kind through success, failure, each clock, rollback and a restart, on the real cluster.
#include <fmt/core.h>
#include <atomic>
#include <set>

#include "rootward/rollout/summary.hpp"
#include "tests/rollout/tracking_fixture.hpp"
#include "tests/support/errors.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class EachKind : public Tracking, public ::testing::WithParamInterface<std::string> {
 protected:
  static bool has_revisions() { return GetParam() != "ReplicaSet"; }

  Object deploy(const std::string& image, const Labels& annotations = {}) const {
    const auto make = GetParam() == "Deployment"    ? deployment
                      : GetParam() == "StatefulSet" ? stateful_set
                      : GetParam() == "DaemonSet"   ? daemon_set
                                                    : replica_set;
    return apply(
        make("web", {.image = image, .replicas = 3}).set({"metadata", "annotations"}, annotations));
  }

  // Rolls out `image` over a healthy revision, where the kind has revisions. Returns its number.
  std::string roll_out(const std::string& image) const {
    if (has_revisions()) {
      deploy(images::kHealthy);
      await_state("1 RolledOut");
    }
    deploy(image);
    return has_revisions() ? "2" : "1";
  }

  void await_health_checks(const std::string& revision) const {
    ASSERT_EVENTUALLY(tracked().revision() == std::stoi(revision) &&
                      tracked().verdict().progress().health_checking > 0);
  }

  // A Deployment's controller times it while it moves, unless the annotation is there.
  void expect_timeout(const std::string& revision, const char* reason, const char* clock) {
    await_state(fmt::format("{} {}/NotReady active", revision, reason));
    EXPECT_THAT(only("RolloutTimedOut"),
                AllOf(HasSubstr(clock), HasSubstr("Pod"), HasSubstr("readiness probe")));
    EXPECT_EQ(events("RolloutTimedOut").at(0)["type"], "Warning");
  }

  void finish(const std::string& revision) {
    ASSERT_EVENTUALLY((release_all(), state() == revision + " RolledOut")) << state();
    EXPECT_EVENTUALLY_EQ(events("RolloutComplete").size(), std::stoul(revision));
  }
};

INSTANTIATE_TEST_SUITE_P(Kinds, EachKind,
                         ::testing::Values("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"),
                         [](const auto& test) { return test.param; });

TEST_P(EachKind, SucceedsAndThenOnlyScales) {
  start();
  const std::string revision = roll_out(images::kNeverReady);
  await_health_checks(revision);
  EXPECT_TRUE(tracked().active());
  EXPECT_FALSE(tracked().completed());
  finish(revision);
  const rollout::Rollout done = tracked();
  EXPECT_LE(done.started().value(), done.completed().value());
  EXPECT_THAT(messages("RolloutComplete").back(),
              HasSubstr(GetParam() + "/web: revision " + revision + " is complete after "));

  // A new Pod that is not Ready, whether from scaling or as a replacement, is no new rollout.
  const std::size_t told = events("RolloutStarted").size() + events("RolloutProgress").size();
  if (GetParam() == "DaemonSet") {
    client.remove(kinds::kPod, list(kinds::kPod).at(0).key());
  } else {
    kubectl({"scale", GetParam() + "/web", "--replicas=4"});
  }
  await_state(revision + " PodsNotReady");
  finish(revision);
  EXPECT_EQ(tracked().started(), done.started());
  EXPECT_EQ(tracked().completed(), done.completed());
  stop();
  EXPECT_EQ(outcomes().size(), std::stoul(revision));
  EXPECT_EQ(events("RolloutStarted").size() + events("RolloutProgress").size(), told);
}

TEST_P(EachKind, FailsOnceAndThenCompletesOnce) {
  start();
  const std::string revision = roll_out(images::kCrashing);
  await_state(revision + " CrashLooping active");
  EXPECT_THAT(only("RolloutFailed"),
              AllOf(HasSubstr(tracked().verdict().culprits().at(0)), HasSubstr("container main"),
                    HasSubstr("code 1"), HasSubstr("Read the log")));
  finish(revision);
  EXPECT_EQ(events("RolloutFailed").size(), 1U);
}

// A timeout is told once, so its clock is shortened only when the cause is there to be told.
TEST_P(EachKind, TimesOutByItsAnnotation) {
  start();
  const std::string revision = roll_out(images::kNeverReady);
  await_health_checks(revision);
  deploy(images::kNeverReady, {{"rootward.io/timeout", "2s"}});
  expect_timeout(revision, "HardTimeout", "annotation's limit of 2s");
}

TEST_P(EachKind, TimesOutByItsKindsOwnClock) {
  start({.limits = {
             .replica_set_timeout = 4s, .stateful_set_timeout = 4s, .daemon_set_timeout = 4s}});
  if (GetParam() == "Deployment") {
    apply(deployment("web", {.image = images::kNeverReady}));
    await_health_checks("1");
    client.patch(kinds::kDeployment, key("web"), {{"spec", {{"progressDeadlineSeconds", 2}}}});
    expect_timeout("1", "ProgressDeadlineExceeded", "progress deadline of 2s");
  } else {
    deploy(images::kNeverReady);
    expect_timeout("1", "HardTimeout", (GetParam() + " hard timeout of 4s").c_str());
  }
}

TEST_P(EachKind, TimesOutOnHealthChecks) {
  start({.limits = {.health_check_timeout = 2s}});
  expect_timeout(roll_out(images::kNeverReady), "HealthCheckTimeout", "health check timeout of 2s");
}

TEST_P(EachKind, TimesOutAsAWhole) {
  start({.limits = {.rollout_timeout = 4s}});
  deploy(images::kNeverReady);
  expect_timeout("1", "RolloutTimeout", "rollout timeout of 4s");
}

TEST_P(EachKind, ARestartMidwayKeepsTheStartAndReplaysNothing) {
  start();
  const std::string revision = roll_out(images::kNeverReady);
  await_health_checks(revision);
  const std::optional<Time> started = tracked().started();
  stop();
  const std::size_t before = outcomes().size();
  for (const Object& event : events())
    client.remove(kinds::kEvent, event.key());  // as when they expire
  ASSERT_EVENTUALLY(std::chrono::system_clock::now() > *started + 2s);

  start();
  EXPECT_TRUE(tracked().active());
  EXPECT_EQ(tracked().revision(), std::stoi(revision));
  EXPECT_EQ(tracked().started(), started);
  ASSERT_EVENTUALLY((release_all(), state() == revision + " RolledOut"));
  EXPECT_THAT(only("RolloutComplete"), HasSubstr("revision " + revision));
  EXPECT_THAT(events("RolloutStarted"), IsEmpty());
  EXPECT_EQ(outcomes().size(), before + 1);
}

TEST_P(EachKind, TellsARollbackFromASupersededRollout) {
  start();
  deploy(images::kHealthy);
  await_state("1 RolledOut");
  const Object changed = deploy(images::kNeverReady);
  if (!has_revisions()) {  // its template changes no Pod
    ASSERT_EVENTUALLY_EQ(tracked().generation(), changed.generation());
    await_state("1 RolledOut");
    EXPECT_THAT(outcomes(), ElementsAre("1 complete"));
    return;
  }
  await_state("2 Updating active");
  deploy(images::kNeverReady + std::string(":v2"));
  ASSERT_EVENTUALLY_EQ(tracked().revision(), 3);
  EXPECT_FALSE(tracked().rollback());
  deploy(images::kHealthy);
  ASSERT_EVENTUALLY((release_all(), state() == "4 RolledOut")) << state();
  EXPECT_TRUE(tracked().rollback());
  EXPECT_EVENTUALLY_EQ(outcomes(),
                       Lines{"1 complete", "2 superseded", "3 rolled_back", "4 complete"});
  ASSERT_EVENTUALLY_EQ(events("RolloutStarted").size(), 4U);
  EXPECT_THAT(messages("RolloutStarted").back(),
              HasSubstr("revision 4 started, as a rollback, before revision 3 had finished"));
}

TEST_F(Tracking, EditsWhilePausedAreOneRolloutThatStartsOnResuming) {
  start();
  const auto edit = [&](const char* image, bool paused) {
    const Object stored = apply(deployment("web", {.image = image, .spec = {{"paused", paused}}}));
    ASSERT_EVENTUALLY(tracked().generation() >= stored.generation() &&
                      tracked().verdict().reason() != rollout::Reason::NotObserved);
  };
  edit("one", false);
  await_state("1 RolledOut");
  const rollout::Rollout first = tracked();
  edit("regretted", true);
  await_state("0 DeploymentPaused active");
  edit("one", true);
  await_state("1 RolledOut");
  EXPECT_EQ(tracked().completed(), first.completed());

  edit("two", true);
  edit("three", true);
  EXPECT_FALSE(tracked().started());
  start();
  edit("three", false);
  await_state("2 RolledOut");
  EXPECT_EVENTUALLY_EQ(outcomes(), Lines{"1 complete", "2 complete"});
  EXPECT_EVENTUALLY_EQ(messages("RolloutStarted"), Lines{"Deployment/web: revision 1 started",
                                                         "Deployment/web: revision 2 started"});
}

TEST_F(Tracking, ARestartWhileTheLastPodWarmsUpStillSeesTheCompletion) {
  const auto roll = [&](const char* image, int min_ready) {
    apply(stateful_set("web", {.image = image, .spec = {{"minReadySeconds", min_ready}}}));
  };
  start();
  roll("one", 0);
  await_state("1 RolledOut");
  roll("two", 0);
  await_state("2 RolledOut");
  stop();
  roll("two", 3600);
  ASSERT_EVENTUALLY(get(kinds::kStatefulSet, "web")["status"]["availableReplicas"] == 0);
  start();
  EXPECT_EQ(state(), "2 PodsNotReady active");
}

TEST_F(Tracking, ARecreatedRolloutsStartSurvivesARestart) {
  const Json recreate = {{"strategy", {{"type", "Recreate"}}}};
  start();
  apply(deployment("web", {.image = images::kNeverTerminating, .spec = recreate}));
  await_state("1 RolledOut");
  const Key old = list(kinds::kPod).at(0).key();
  apply(deployment("web", {.image = images::kNeverReady, .spec = recreate}));
  await_state("2 OldPodsTerminating active");
  ASSERT_EVENTUALLY(std::chrono::system_clock::now() > tracked().started().value() + 4s);
  cluster.release(old);
  await_state("2 PodsNotReady active");
  const std::optional<Time> started = tracked().started();
  start();
  EXPECT_EQ(tracked().started(), started);
}

TEST_F(Tracking, NeitherANewLabelNorAnAdoptionIsALongRollout) {
  start({.label_selector = "tier"});
  const Time made =
      parse_time(apply(stateful_set("web"))["metadata"]["creationTimestamp"].as_string()).value();
  ASSERT_EVENTUALLY(get(kinds::kStatefulSet, "web")["status"]["availableReplicas"] == 1 &&
                    std::chrono::system_clock::now() > made + 4s);
  kubectl({"label", "statefulset/web", "tier=front"});
  await_state("1 RolledOut");
  EXPECT_THAT(outcomes(), IsEmpty());

  kubectl({"delete", "statefulset/web", "--cascade=orphan"});
  const Object again = apply(stateful_set("web").set({"metadata", "labels", "tier"}, "front"));
  ASSERT_EVENTUALLY(tracked().uid() == again.uid() && state() == "1 RolledOut");
  EXPECT_GE(tracked().started(), made + 4s);
}

TEST_F(Tracking, AVerdictChangesWithTimeAlone) {
  const Time began = std::chrono::system_clock::now();
  apply(deployment(
      "web", {.image = images::kUnpullable, .pod_annotations = {{annotations::kBackOff, "1h"}}}));
  const auto the_pod = [&] { return list(kinds::kPod).at(0); };
  ASSERT_EVENTUALLY(the_pod()["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] ==
                    "ImagePullBackOff");
  const std::string at_rest = the_pod().resource_version();

  // On a slow machine the grace can end before the first verdict, which would show nothing.
  for (Duration left = 1s; !tracker || state() != "1 PodsNotReady active"; left *= 2) {
    ASSERT_LT(left, 1min) << state();
    const auto age = std::chrono::ceil<Duration>(std::chrono::system_clock::now() - began);
    start({.limits = {.missing_image_grace = age + left}});
  }
  await_state("1 ImagePullFailed active");
  EXPECT_EQ(the_pod().resource_version(), at_rest);
}

TEST_F(Tracking, AnUnreadableAnnotationIsReportedAndIgnored) {
  start();
  apply(deployment("web", {.image = images::kNeverReady})
            .set({"metadata", "annotations", "rootward.io/timeout"}, "soon"));
  await_state("1 PodsNotReady active");
  EXPECT_THAT(tracked().verdict().message(), HasSubstr("ignored rootward.io/timeout: \"soon\""));
  EXPECT_THAT(only("RolloutNeedsAction"), HasSubstr("rootward.io/timeout"));
}

TEST_F(Tracking, OnlyWhatTheSelectorAndRootKindPickIsTracked) {
  cluster.apply_object(crd(kShop));
  const Object shop = apply(named(kShop, "main"));
  const auto labelled = [](Json object) {
    return object.set({"metadata", "labels", "tier"}, "front");
  };
  apply(labelled(owned_by(deployment("web"), shop)));
  apply(labelled(owned_by(replica_set("lone"), shop)));
  apply(owned_by(replica_set("unlabelled"), shop));
  apply(labelled(deployment("unowned")));
  const auto names = [&] {
    std::set<std::string> all;
    for (const rollout::Rollout& one : tracker->rollouts())
      all.insert(one.key().name + "<" + one.root().name);
    return all;
  };
  start({.label_selector = "tier=front", .root_kind = "shops"});
  EXPECT_THAT(names(), ElementsAre("lone<main", "web<main"));
  kubectl({"label", "deployment/web", "replicaset/lone", "tier-"});
  EXPECT_EVENTUALLY(names().empty());

  start({.root_kind = "deploy", .stop_at_kind = "deploy"});
  EXPECT_THAT(names(), ElementsAre("unowned<unowned", "web<web"));
  EXPECT_THROW(rollout::Tracker(client, {.root_kind = "Shop", .find_owners = false}), Error);
  EXPECT_THAT(refusal_of([&] { rollout::Tracker(client, {.namespaces = {"Shop"}}); }),
              HasSubstr("not a namespace"));
}

TEST_F(Tracking, RefusedCachesAndOwnersCostOnlyTheirDetail) {
  cluster.apply_object(crd(kShop));
  const Object outer = apply(named(kShop, "outer"));
  apply(owned_by(deployment("web", {.image = images::kCrashing}),
                 apply(owned_by(named(kShop, "inner"), outer))));
  const Account account = cluster.service_account(
      key("op"), {.rules = {{{"apps"}, {"deployments", "replicasets"}, {"list", "watch"}}}});
  start({}, {}, account.client());
  await_state("1 PodsNotReady active");
  EXPECT_THAT(tracked().verdict().message(), HasSubstr("without its Pods"));
  EXPECT_EQ(tracked().root().name, "inner");

  cluster.grant(account, {.rules = {{{""}, {"pods"}, {"list", "watch"}},
                                    {{"example.com"}, {"shops"}, {"get"}}}});
  await_state("1 CrashLooping active");
  EXPECT_EVENTUALLY_EQ(tracked().root().name, std::string("outer"));
}

TEST_F(Tracking, ASummaryCombinesAllThatAnObjectOwns) {
  cluster.apply_object(crd(kShop));
  Object shop = apply(named(kShop, "main"));
  start();
  const auto summary = [&](std::vector<Object> expected = {}) {
    return rollout::Summary(tracker->owned_by(shop.uid()), {std::move(expected)});
  };
  EXPECT_EQ(summary().reason(), rollout::Reason::NotFound);
  EXPECT_FALSE(summary().complete());

  Object web = apply(owned_by(deployment("web"), shop));
  apply(owned_by(stateful_set("db", {.image = images::kCrashing}),
                 apply(owned_by(named(kShop, "part"), shop))));
  ASSERT_EVENTUALLY_EQ(summary().reason(), rollout::Reason::CrashLooping);
  await_state("1 RolledOut");
  EXPECT_THAT(summary().message(),
              AllOf(HasSubstr("StatefulSet/db: "), ::testing::Not(HasSubstr("web"))));

  const Json old = {
      {"type", "Ready"}, {"status", "False"}, {"lastTransitionTime", "2020-01-01T00:00:00Z"}};
  shop.set({"status", "conditions"}, Json::array({old}));
  EXPECT_EQ(summary().condition("Ready", shop)["lastTransitionTime"], old["lastTransitionTime"]);
  release_all();
  ASSERT_EVENTUALLY(summary({web}).complete());
  const Json ready = summary().condition("Ready", shop);
  EXPECT_EQ(ready["status"], "True");
  EXPECT_EQ(ready["reason"], "RolledOut");
  EXPECT_EQ(ready["observedGeneration"], shop.generation());
  EXPECT_NE(ready["lastTransitionTime"], old["lastTransitionTime"]);

  web.set({"metadata", "generation"}, web.generation() + 1);
  EXPECT_EQ(summary({web}).reason(), rollout::Reason::NotObserved) << "the cache lags our write";
}

TEST_F(Tracking, AListenerThatThrowsHarmsNoOther) {
  apply(deployment("old"));
  start();
  std::atomic<int> found = 0;
  const auto subscription = tracker->subscribe([&](const rollout::Change& change) {
    found += change.type() == rollout::Change::Type::Found;
    throw std::runtime_error("an author's mistake");
  });
  apply(deployment("web"));
  await_state("1 RolledOut");
  EXPECT_EVENTUALLY(found >= 1);
  EXPECT_EVENTUALLY(!outcomes().empty());
}

}  // namespace
}  // namespace rootward::testing
