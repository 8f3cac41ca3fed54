// The guard's decision table, with the real API server asking and real controllers rolling.
#include "rootward/admission/detail/guard_webhooks.hpp"

#include <fmt/core.h>
#include <future>
#include <latch>
#include <mutex>
#include <thread>

#include "tests/admission/fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using kinds::kDeployment;
using kinds::kStatefulSet;
using rollout::Phase;
using ::testing::AllOf;

constexpr const char* kStuck = images::kNeverReady;  // rolls for as long as a test lasts
constexpr const char* kBroken = images::kInvalid;
constexpr const char* kNew = "rootward.test/healthy:v2";

Json with_image(std::string_view image) {
  Json patch;
  patch.set({"spec", "template", "spec", "containers"},
            Json::array({{{"name", "main"}, {"image", image}}}));
  return patch;
}
Json with_spec(const Json& spec) {
  return {{"spec", spec}};
}
Json with_partition(int partition) {
  return with_spec({{"updateStrategy", {{"rollingUpdate", {{"partition", partition}}}}}});
}
Json overridden(Json patch, std::string_view why) {
  patch.set({"metadata", "annotations", admission::kGuardOverride}, why);
  return patch;
}
Json labelled(Json patch, const Json& mode) {
  patch.set({"metadata", "labels", admission::kGuardLabel}, mode);
  return patch;
}

class Guard : public WebhookFixture {
 protected:
  // `tracking` is who fills the caches. Reservations last until the cache shows their change.
  void start(const Client& tracking, Duration reservation = 10min, bool at_home = true) {
    const std::string home = at_home ? ns : cluster.create_namespace();
    const Account account = cluster.service_account({home, "op"}, webhook_rights("op", home));
    rollout::TrackerOptions tracked{.namespaces = also_tracked};
    tracked.namespaces.push_back(ns);
    tracker = admission::detail::guard_tracker(tracking, tracked);
    const auto record = [this](std::string_view rule, std::string_view decision) {
      const std::lock_guard lock(mutex_);
      last_ = fmt::format("{}/{}", rule, decision);
    };
    server_.reset();
    server_.emplace(
        account.client(),
        admission::detail::rollout_guard(*tracker,
                                         {reservation, record, stalled_after, override_lifetime}),
        admission::ServerOptions{.name = "op", .namespaces = {ns}, .serving = by_url()});
    apply(labelled(deployment("probe", {.replicas = 0}), "warn"));
    kinds_["probe"] = kDeployment;
    ASSERT_EVENTUALLY_EQ(ruling("probe", with_spec({{"minReadySeconds", 1}})), "harmless/allow");
  }

  void add(const Json& workload, const Json& mode = "deny", bool under_root = true) {
    const Json guarded = mode.is_null() ? workload : labelled(workload, mode);
    const Object made = apply(under_root ? owned_by(guarded, root) : guarded);
    kinds_[made.name()] = made.kind();
  }
  void add_zones(const Json& mode = "deny") {
    for (const char* name : {"a", "b"}) add(stateful_set(name, {.replicas = 2}), mode);
    for (const char* name : {"a", "b"}) await(name, Phase::Complete);
  }

  void await(const std::string& name, Phase phase) const {
    const std::int64_t generation = get(kinds_.at(name), name).generation();
    const auto arrived = [&](const rollout::Rollout& rollout) {
      return rollout.key().name == name && rollout.generation() >= generation &&
             rollout.verdict().phase() == phase &&
             rollout.verdict().reason() != rollout::Reason::NotObserved;
    };
    ASSERT_EVENTUALLY(tracker->ready() && std::ranges::any_of(tracker->rollouts(), arrived))
        << name;
  }

  // Returns the refusal, if any.
  std::string change(const std::string& name, const Json& patch, bool dry_run = false) const {
    return error_of([&] {
      client.patch(kinds_.at(name), key(name), patch,
                   {.type = PatchType::Strategic, .dry_run = dry_run});
    });
  }
  void roll(const std::string& name, const char* image, Phase phase) const {
    ASSERT_THAT(change(name, overridden(with_image(image), image)), IsEmpty());
    await(name, phase);
  }

  // "RULE/DECISION" for a dry run, checked against what the API server did.
  std::string ruling(const std::string& name, const Json& patch) {
    last_ruling();
    const std::string refusal = change(name, patch, true);
    const std::string last = last_ruling();
    EXPECT_EQ(last.ends_with("/deny"), !refusal.empty()) << last << ": " << refusal;
    return last;
  }
  std::string last_ruling() {
    const std::lock_guard lock(mutex_);
    return std::exchange(last_, "unasked");
  }

  void annotate(const std::string& name, const std::string& why) const {
    ASSERT_EQ(kubectl({"annotate", "--overwrite", kinds_.at(name).name(), name,
                       fmt::format("{}={}", admission::kGuardOverride, why)})
                  .err,
              "");
  }

  RunResult try_patch(const std::string& name, const Json& patch, Arguments more = {}) const {
    more.insert(more.begin(), {"patch", kinds_.at(name).name(), name, "-p", patch.dump()});
    return kubectl(more);
  }

  const Object root = apply(named(kinds::kConfigMap, "db"));
  const Json shrink = with_spec({{"replicas", 1}});
  std::optional<rollout::Tracker> tracker;
  std::vector<std::string> also_tracked;
  Duration stalled_after = 1h;
  Duration override_lifetime = 15min;

 private:
  std::map<std::string, Kind> kinds_;
  std::mutex mutex_;
  std::string last_;
  std::optional<admission::Server> server_;
};

class Table : public Guard, public ::testing::WithParamInterface<bool> {
 protected:
  void SetUp() override { start(client, 10min, GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(Guard, Table, ::testing::Bool(), [](const auto& where) {
  return where.param ? "InItsOwnNamespace" : "InAnother";
});

TEST_P(Table, KubernetesControllersAndOwnedReplicaSetsPass) {
  add_zones();
  add(replica_set("set", {.replicas = 2}));
  await("set", Phase::Complete);
  roll("a", kStuck, Phase::Progressing);
  EXPECT_EQ(ruling("set", shrink), "owned_replica_set/allow");
  EXPECT_EQ(kubectl({"scale", "rs/set", "--replicas=1"}).err, "");

  const auto scale_as = [&](const std::string& user) {
    return kubectl({"scale", "sts/b", "--replicas=1", "--as=system:serviceaccount:" + user,
                    "--as-group=system:masters"});
  };
  EXPECT_THAT(scale_as("kube-system:deploy-tool").err, HasSubstr("rollout guard"));
  EXPECT_THAT(scale_as("shop:horizontal-pod-autoscaler").err, HasSubstr("rollout guard"));
  EXPECT_EQ(scale_as("kube-system:horizontal-pod-autoscaler").err, "");
}

TEST_P(Table, ARevertTheOverrideAndHarmlessChangesPass) {
  add(deployment("web"));
  add(daemon_set("agent"));
  add(stateful_set("db"));
  for (const char* name : {"web", "agent", "db"}) await(name, Phase::Complete);
  for (const char* name : {"web", "agent", "db"}) roll(name, kStuck, Phase::Progressing);
  for (const char* name : {"web", "agent", "db"}) {
    EXPECT_EQ(ruling(name, with_image(images::kHealthy)), "revert/allow") << name;
    EXPECT_EQ(ruling(name, with_spec({{"minReadySeconds", 1}})), "harmless/allow") << name;
    EXPECT_EQ(ruling(name, overridden(with_image(kNew), "urgent")), "override/allow") << name;
    EXPECT_EQ(ruling(name, overridden(with_image(kNew), kStuck)), "rolling/deny") << name;
    EXPECT_EQ(ruling(name, overridden(with_image(kNew), " ")), "rolling/deny") << name;
  }
  EXPECT_EQ(ruling("web", with_spec({{"replicas", 5}})), "harmless/allow");
  for (const char* target : {"deploy/web", "ds/agent", "sts/db"}) {
    EXPECT_EQ(kubectl({"rollout", "undo", target}).exit_code, 0) << target;
  }
}

TEST_P(Table, EitherOfTwoBrokenSiblingsMayBeFixed) {
  add_zones();
  roll("a", kBroken, Phase::Failed);
  EXPECT_THAT(change("b", with_image(kNew)), HasSubstr("has a broken rollout (InvalidImage"));
  roll("b", kBroken, Phase::Failed);
  EXPECT_EQ(ruling("a", shrink), "fix/allow");
  EXPECT_THAT(change("a", with_image(kNew)), IsEmpty());
  EXPECT_THAT(change("b", with_image(kNew)), IsEmpty());
}

TEST_P(Table, ARollingWorkloadStartsNoSecondRollout) {
  add(stateful_set("db", {.replicas = 3, .spec = with_partition(1)["spec"]}), "deny", false);
  await("db", Phase::Complete);
  roll("db", kStuck, Phase::Progressing);
  EXPECT_THAT(change("db", with_image(kNew)),
              AllOf(HasSubstr("StatefulSet " + ns + "/db is rolling out"),
                    HasSubstr("of 3 Pods updated, 0 of them ready"),
                    HasSubstr("Wait for it, revert it"), HasSubstr("rootward.io/guard-override"),
                    HasSubstr("rootward.io/guard=warn (HTTP 403)")));
  EXPECT_EQ(ruling("db", with_partition(0)), "rolling/deny");
  EXPECT_EQ(ruling("db", with_partition(2)), "harmless/allow");
  EXPECT_EQ(ruling("db", with_spec({{"replicas", 2}})), "clear/allow");
  EXPECT_EQ(ruling("db", labelled(with_image(kNew), "warn")), "rolling/warn");
  EXPECT_EQ(ruling("db", labelled(with_image(kNew), nullptr)), "unasked");
}

TEST_P(Table, ASiblingOfARollingWorkloadNeitherRollsNorShrinks) {
  add_zones();
  add(deployment("web"));
  await("web", Phase::Complete);
  ASSERT_THAT(change("web", with_spec({{"paused", true}})), IsEmpty());
  roll("a", kStuck, Phase::Progressing);
  EXPECT_EQ(ruling("b", with_image(kNew)), "sibling/deny");
  EXPECT_EQ(ruling("web", with_image(kNew)), "harmless/allow");
  EXPECT_EQ(ruling("web", with_spec({{"paused", false}})), "sibling/deny");

  const auto expect_objections = [&](int exit_code, const char* opening) {
    for (const RunResult& result :
         {try_patch("b", shrink, {"--dry-run=server"}), try_patch("b", shrink),
          kubectl({"scale", "sts/b", "--replicas=0"})}) {
      EXPECT_EQ(result.exit_code, exit_code);
      EXPECT_THAT(result.err,
                  AllOf(HasSubstr(opening),
                        HasSubstr(ns + "/a, a sibling under ConfigMap/db, is rolling")));
    }
  };
  expect_objections(1, "denied the request: rollout guard: ");
  EXPECT_EQ(get(kStatefulSet, "b")["spec"]["replicas"], 2);
  ASSERT_THAT(change("b", labelled({}, "warn")), IsEmpty());
  await("b", Phase::Complete);
  ASSERT_EVENTUALLY(kubectl({"scale", "sts/b", "--replicas=1", "--dry-run=server"}).exit_code == 0);
  expect_objections(0, "Warning: rollout guard: ");
  EXPECT_EQ(get(kStatefulSet, "b")["spec"]["replicas"], 0);
}

TEST_P(Table, AnyOtherChangePasses) {
  add_zones();
  add(deployment("unguarded", {.image = kStuck, .replicas = 2}), nullptr);
  add(deployment("stranger", {.image = kStuck}), "deny", false);
  for (const char* name : {"unguarded", "stranger"}) await(name, Phase::Progressing);
  EXPECT_EQ(ruling("a", with_image(kNew)), "clear/allow");
  EXPECT_EQ(ruling("b", with_image(kNew)), "clear/allow");  // a dry run reserves nothing
  EXPECT_EQ(ruling("b", shrink), "clear/allow");

  ASSERT_THAT(change("a", with_image(kStuck)), IsEmpty());
  EXPECT_EQ(kubectl({"scale", "deploy/unguarded", "--replicas=1"}).err, "");
  ASSERT_EVENTUALLY([&] {
    for (const Object& pod : list(kinds::kPod, "app=a")) cluster.release(pod.key());
    return ruling("b", with_image(kNew)) == "clear/allow";
  }());
}

TEST_F(Guard, ARolloutWithAFaultyPodMayBeReplacedAtOnceAndStillHoldsItsSiblings) {
  start(client);
  add_zones();
  roll("a", images::kUnschedulable, Phase::Progressing);
  EXPECT_EVENTUALLY_EQ(ruling("a", with_image(kNew)), "fix/allow");
  EXPECT_EQ(ruling("b", with_image(kNew)), "sibling/deny");
  roll("b", kStuck, Phase::Progressing);
  EXPECT_THAT(change("a", with_image(kNew)), IsEmpty());
}

TEST_F(Guard, ARolloutThatMakesNoProgressMayBeReplaced) {
  EXPECT_EQ(admission::GuardOptions().stalled_after, 30s);
  stalled_after = 2s;
  start(client);
  add_zones();
  roll("a", kStuck, Phase::Progressing);
  EXPECT_EVENTUALLY_EQ(ruling("a", with_image(kNew)), "fix/allow");
  EXPECT_EQ(ruling("b", with_image(kNew)), "sibling/deny");
  EXPECT_THAT(change("a", with_image(kNew)), IsEmpty());
}

TEST_F(Guard, ARevisionThatCrashesSoonAfterCompletingHoldsItsSiblingsUntilItIsFixed) {
  start(client);
  add_zones();
  add(deployment(
      "web", {.image = images::kCrashingLater, .pod_annotations = {{annotations::kDelay, "1h"}}}));
  await("web", Phase::Complete);
  end_delay("app=web");
  await("web", Phase::Failed);
  EXPECT_EVENTUALLY(detail::contains(change("b", with_image(kNew), true),
                                     "/web, a sibling under ConfigMap/db, has a broken rollout"));
  EXPECT_THAT(change("web", with_image(kNew)), IsEmpty());
  EXPECT_EVENTUALLY_EQ(ruling("b", with_image(kNew)), "clear/allow");
}

TEST_F(Guard, AnOverrideSetByItselfLetsOneChangeThroughOnAnyReplica) {
  start(client);
  add_zones();
  roll("a", kStuck, Phase::Progressing);
  annotate("a", "hotfix");
  EXPECT_EQ(ruling("a", with_spec({{"minReadySeconds", 1}})), "harmless/allow");
  EXPECT_EQ(ruling("a", with_image(kNew)), "override/allow");  // a dry run uses nothing up
  EXPECT_THAT(change("a", with_image(fmt::format("{}:v2", kStuck))), IsEmpty());
  EXPECT_THAT(change("a", with_image(kNew)), HasSubstr("is used or expired"));

  // What the objects say is in whole seconds.
  std::this_thread::sleep_for(1s);
  annotate("b", "incident");
  start(client);  // a replica that has seen none of this
  await("a", Phase::Progressing);
  ASSERT_EQ(kubectl({"annotate", "sts/a", "unrelated=yes", "--dry-run=server"}).err, "");
  EXPECT_EQ(ruling("a", with_image(kNew)), "rolling/deny");
  EXPECT_EQ(kubectl({"scale", "sts/b", "--replicas=1", "--dry-run=server"}).err, "");
  EXPECT_THAT(change("b", shrink), IsEmpty());
  EXPECT_EQ(ruling("b", with_image(kNew)), "sibling/deny");

  // Another annotation renews the writer's time, and must not renew the override.
  std::this_thread::sleep_for(1s);
  ASSERT_EQ(kubectl({"annotate", "sts/a", "unrelated=yes"}).err, "");
  EXPECT_EQ(ruling("a", with_image(kNew)), "rolling/deny");
}

TEST_F(Guard, AnOverrideExpires) {
  EXPECT_EQ(admission::GuardOptions().override_lifetime, 15min);
  override_lifetime = 1s;
  start(client);
  add_zones();
  roll("a", kStuck, Phase::Progressing);
  annotate("b", "too early");
  EXPECT_EVENTUALLY_EQ(ruling("b", with_image(kNew)), "sibling/deny");
}

TEST_F(Guard, TheGroupLabelMakesSiblingsOfWorkloadsWithNoOwner) {
  start(client);
  const auto in_group = [](Json workload, const Json& group) {
    return workload.set({"metadata", "labels", admission::kGuardGroup}, group);
  };
  add(in_group(deployment("web"), "shop"), "deny", false);
  add(in_group(stateful_set("db", {.replicas = 2}), "shop"), "deny", false);
  add(in_group(deployment("other"), "blog"), "deny", false);
  for (const char* name : {"web", "db", "other"}) await(name, Phase::Complete);
  roll("web", kStuck, Phase::Progressing);
  EXPECT_THAT(change("db", with_image(kNew)),
              HasSubstr("/web, a sibling in the group shop, is rolling out"));
  EXPECT_THAT(kubectl({"scale", "sts/db", "--replicas=1"}).err, HasSubstr("in the group shop"));
  EXPECT_EQ(ruling("other", with_image(kNew)), "clear/allow");
  EXPECT_EQ(ruling("other", in_group(with_image(kNew), "shop")), "sibling/deny");
}

TEST_F(Guard, ADenialQuotesNoPodOfAnotherNamespace) {
  const std::string other = cluster.create_namespace();
  also_tracked = {other};
  start(client);
  const Object owner = client.get({"v1", "Namespace"}, {"", ns}).value();
  add(owned_by(deployment("web"), owner), "deny", false);
  await("web", Phase::Complete);
  const char* image = "rootward.test/unpullable:hunter2";
  cluster.apply_object(labelled(owned_by(deployment("db", {.image = image}), owner), "deny"),
                       other);
  ASSERT_EVENTUALLY(std::ranges::any_of(tracker->rollouts(), [](const rollout::Rollout& rollout) {
    return detail::contains(rollout.verdict().message(), "hunter2");
  }));
  EXPECT_THAT(
      change("web", with_image(kNew)),
      AllOf(HasSubstr(other + "/db, a sibling under Namespace/"), Not(HasSubstr("hunter2"))));
}

TEST_F(Guard, OfChangesSentInOneInstantOnePasses) {
  start(client);
  for (int round = 0; round < 3; ++round) {
    const std::vector<std::string> names{"a", "a", "b", "c"};
    if (round == 0) {
      for (const char* name : {"a", "b", "c"}) add(deployment(name));
    }
    for (const std::string& name : names) {
      ASSERT_EVENTUALLY([&] {
        for (const Object& pod : list(kinds::kPod)) cluster.release(pod.key());
        return ruling(name, with_image(kNew)) == "clear/allow";
      }());
    }
    std::latch together(std::ssize(names));
    std::vector<std::future<std::string>> refusals;
    for (const std::string& name : names) {
      const Json patch = with_image(fmt::format("{}:v{}.{}", kStuck, round, refusals.size()));
      refusals.push_back(std::async(std::launch::async, [&, name, patch] {
        together.arrive_and_wait();
        return change(name, patch);
      }));
    }
    int passed = 0;
    for (auto& refusal : refusals) passed += refusal.get().empty() ? 1 : 0;
    EXPECT_EQ(passed, 1);
  }
}

TEST_F(Guard, AChangeThatIsNeverStoredHoldsItsSiblingsOnlyForAWhile) {
  start(client, 3s);
  add_zones();
  // Validating webhooks are all asked at once, so the guard admits what this one refuses.
  const auto veto = [](const Request& request) {
    return request.key().name == "a" ? Decision::deny("vetoed") : Decision::allow();
  };
  const admission::Server other(client, {Webhook::validating(kStatefulSet, veto)},
                                {.name = ns, .namespaces = {ns}, .serving = by_url()});
  ASSERT_EVENTUALLY(detail::contains(change("a", shrink, true), "vetoed"));
  EXPECT_EVENTUALLY(detail::contains(change("a", with_image(kNew)), "vetoed") &&
                    detail::contains(change("b", shrink, true), "admitted a moment ago"));
  EXPECT_THAT(change("a", with_image(kNew)), HasSubstr("vetoed"));
  EXPECT_EQ(last_ruling(), "clear/allow");  // the same change is not in its own way
  EXPECT_EVENTUALLY_EQ(ruling("b", shrink), "clear/allow");
}

TEST_F(Guard, WarnsOfAChangeThatWillNotRollOutByItself) {
  start(client);
  add(deployment("paused", {.spec = {{"paused", true}}}), "deny", false);
  add(daemon_set("manual", {.spec = {{"updateStrategy", {{"type", "OnDelete"}}}}}), "deny", false);
  add(stateful_set("held", {.spec = with_partition(1)["spec"]}), "deny", false);
  add(deployment("typo"), "true", false);
  for (const char* name : {"manual", "held"}) await(name, Phase::Complete);
  for (const auto& [name, why] : Labels{{"paused", "by itself: it is paused"},
                                        {"manual", "by itself: its update strategy is OnDelete"},
                                        {"held", "by itself: its partition, 1, is not below"},
                                        {"typo", "\"true\", which guards nothing"}}) {
    const RunResult result = try_patch(name, with_image(kNew));
    EXPECT_EQ(result.exit_code, 0);
    EXPECT_THAT(result.err, HasSubstr(why));
  }
}

TEST_F(Guard, AllowsWithAWarningWhileItsCachesAreCold) {
  std::stop_source never_fills;
  never_fills.request_stop();
  start(client.with_stop(never_fills.get_token()));
  add(stateful_set("a", {.image = kStuck, .replicas = 2}));
  for (const RunResult& result :
       {try_patch("a", with_image(kNew)), kubectl({"scale", "sts/a", "--replicas=1"})}) {
    EXPECT_EQ(result.exit_code, 0);
    EXPECT_THAT(result.err, HasSubstr("allowed unchecked, because its caches are still cold"));
  }
}

TEST_F(Guard, AllowsWithAWarningWhenItCannotTellARevert) {
  std::vector<Rule> rules = tracking_rules();
  std::erase(rules[0].resources, "controllerrevisions");
  start(cluster.service_account(key("reader"), {rules}).client());
  add(stateful_set("a", {.image = kStuck}));
  await("a", Phase::Progressing);
  EXPECT_EQ(ruling("a", with_image(kNew)), "blind/allow");
  EXPECT_THAT(try_patch("a", with_image(kNew)).err, HasSubstr("may not read all it needs"));
}

TEST_F(Guard, ItsDenialIsToldFromOthers) {
  start(client);
  add(deployment("web", {.image = kStuck}));
  await("web", Phase::Progressing);
  const auto by_guard = [&](const Client& who) {
    try {
      who.patch(kDeployment, key("web"), with_image(kNew), {.type = PatchType::Strategic});
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), 403);
      return admission::is_guard_denial(error);
    }
    throw std::logic_error("it was allowed");
  };
  EXPECT_TRUE(by_guard(client));
  EXPECT_FALSE(by_guard(cluster.service_account(key("poor")).client()));
}

// No API server is left to ask, so the review goes straight to the guard.
TEST(GuardOutage, AllowsWithAWarningWhileItsCachesAreStale) {
  Cluster cluster({.controllers = false, .nodes = 0});
  const rollout::Tracker tracker = admission::detail::guard_tracker(cluster.client());
  ASSERT_EVENTUALLY(tracker.ready());  // so that it sees the rollout start
  const Object before = cluster.apply_object(labelled(deployment("web"), "deny"));
  Json after = before;
  after.set({"spec", "template", "metadata", "labels", "version"}, "2");
  const Json review{{"apiVersion", "admission.k8s.io/v1"},
                    {"kind", "AdmissionReview"},
                    {"request",
                     {{"uid", "1"},
                      {"operation", "UPDATE"},
                      {"namespace", "default"},
                      {"kind", {{"group", "apps"}, {"version", "v1"}, {"kind", "Deployment"}}},
                      {"object", after},
                      {"oldObject", before},
                      {"dryRun", true}}}};
  EXPECT_THROW(admission::detail::rollout_guard(rollout::Tracker(cluster.client())), Error);
  const TempDir folder;
  const Issued issued;
  issued.mount(folder);
  const admission::Server server(cluster.client(),
                                 admission::detail::rollout_guard(tracker, {.stalled_after = 1h}),
                                 {.serving = {.bind_address = "127.0.0.1:0",
                                              .certificates = {.path = folder.path()},
                                              .register_webhooks = false}});
  const auto answer = [&] {
    return post(server.port(), issued.ca.certificate_pem, "/guard", review.dump()).body;
  };
  ASSERT_EVENTUALLY(detail::contains(answer(), "is rolling out")) << answer();
  cluster.kill_api_server();
  EXPECT_EVENTUALLY(detail::contains(answer(), "its caches are stale"));
  EXPECT_THAT(answer(), HasSubstr("\"allowed\":true"));
}

}  // namespace
}  // namespace rootward::testing
