// Runs the code of docs/operators/recipes.md, with the Harness and on the real control plane.
#include <gmock/gmock.h>

#include "recipes_page.hpp"
#include "rootward/testing/crash_check.hpp"
#include "tests/sdk/running.hpp"

namespace rootward::testing::recipes {
namespace {

using docs_recipes_1::Store;
using docs_recipes_2::add_password;
using docs_recipes_3::add_migration;
using docs_recipes_4::add_rolling;
using docs_recipes_5::add_bucket;
using docs_recipes_5::Buckets;
using docs_recipes_6::add_dashboard;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const Kind kSecret = k8s::Secret::type();
const Kind kJob = k8s::Job::type();
using kinds::kConfigMap;
using kinds::kDeployment;

Json store(std::string_view image = "v1", std::string_view migration = images::kCompleting) {
  return named(Store::type(), "s")
      .set("spec", {{"image", image}, {"migration", migration}, {"settings", "settings"}});
}
Json settings(std::string_view mode) {
  return named(kConfigMap, "settings").set({"data", "MODE"}, mode);
}
Json ended(const Object& job, std::string_view how) {
  return Json(job).set({"status", "conditions"},
                       Json::array({{{"type", how}, {"status", "True"}}}));
}
Json pod_template(const Object& workload) {
  return workload["spec"]["template"];
}

TEST(Recipe, TheUrlHasTheStoredPassword) {
  const Harness harness(add_password);
  const Reconciled first = harness.reconcile(store());
  const Object login = first.child(kSecret, "s-login");
  const std::string url =
      "postgres://store:" + secret_value(login, "password").value() + "@db/store";
  EXPECT_EQ(secret_value(first.child(kSecret, "s-url"), "url"), url);

  const Reconciled second = harness.reconcile(first.object, {.children = {login}});
  ASSERT_EQ(second.applied.size(), 1U);
  EXPECT_EQ(secret_value(second.child(kSecret, "s-url"), "url"), url);

  const Reconciled empty = harness.reconcile(store(), {.children = {named(kSecret, "s-login")}});
  EXPECT_EQ(empty.condition("Ready")["reason"], "NoPassword");
}

TEST(Recipe, OnlyACompleteMigrationOfThisImageOpensTheGate) {
  const Harness harness(add_migration);
  const Reconciled first = harness.reconcile(store("v1"));
  ASSERT_EQ(first.applied.size(), 1U) << first.error;
  const Object job = first.applied[0];
  EXPECT_EQ(first.condition("Ready")["reason"], "Migrating");

  const Reconciled failed = harness.reconcile(store("v1"), {.children = {ended(job, "Failed")}});
  EXPECT_EQ(failed.condition("Ready")["reason"], "MigrationFailed");
  EXPECT_THAT(failed.applied, IsEmpty());

  const Reconciled overlapping = harness.reconcile(store("v2"), {.children = {job}});
  EXPECT_THAT(overlapping.condition("Ready")["message"].string_or(""), HasSubstr("earlier Job"));
  EXPECT_THAT(overlapping.applied, IsEmpty());
  EXPECT_THAT(overlapping.pruned, IsEmpty());

  const Json complete = ended(job, "Complete");
  const Reconciled done =
      harness.reconcile(store("v1"), {.children = {complete}, .rollouts = {{kDeployment, "s"}}});
  EXPECT_EQ(done.condition("Ready")["status"], "True") << done.error;

  const Reconciled next =
      harness.reconcile(store("v2"), {.children = {complete, done.child(kDeployment, "s")}});
  ASSERT_EQ(next.applied.size(), 1U);
  EXPECT_EQ(next.applied[0].kind(), kJob);
  EXPECT_EQ(next.pruned, (std::vector<Named>{{kJob, job.key()}}));
}

TEST(Recipe, OnlyTheDataOfTheSettingsChangesThePodTemplate) {
  const Harness harness(add_rolling);
  const auto with = [&](const Json& object) {
    return pod_template(harness.reconcile(store(), {.objects = {object}}).child(kDeployment, "s"));
  };
  EXPECT_NE(with(settings("a")), with(settings("b")));
  EXPECT_EQ(with(settings("a")), with(settings("a").set({"metadata", "labels", "team"}, "x")));

  const Reconciled missing = harness.reconcile(store());
  EXPECT_EQ(missing.condition("Ready")["reason"], "NoSettings");
  EXPECT_THAT(missing.applied, IsEmpty());
}

TEST(Recipe, ABucketIsSkippedInAPlanAndDeletedEvenIfItWasNeverRecorded) {
  Buckets buckets;
  const Harness harness([&](Operator& app) { add_bucket(app, buckets); });
  EXPECT_EQ(harness.reconcile(store(), {.planning = true}).error, "");
  EXPECT_THAT(buckets.names, IsEmpty());

  const Reconciled cut = harness.reconcile(store(), {.failures = {{Verb::ApplyStatus}}});
  EXPECT_FALSE(cut.status().contains("bucket"));
  EXPECT_EQ(buckets.names.size(), 1U);

  EXPECT_TRUE(harness.clean_up(cut.object).object["metadata"]["finalizers"].empty());
  EXPECT_THAT(buckets.names, IsEmpty());
}

TEST(Recipe, ADashboardGoesWithItsOwnerAndNeverReplacesAStrangers) {
  const Harness harness(add_dashboard);
  const Reconciled first = harness.reconcile(store());
  ASSERT_EQ(first.applied.size(), 1U) << first.error;
  Object child = first.applied[0];
  child.set({"metadata", "managedFields"}, Json::array({{{"manager", "operator"}}}));
  EXPECT_EQ(child.ns(), "monitoring");

  const Reconciled gone = harness.clean_up(first.object, {.objects = {child}});
  EXPECT_EQ(gone.removed, (std::vector<Named>{{kConfigMap, child.key()}})) << gone.error;

  const Json other = named(kConfigMap, child.name()).set({"metadata", "namespace"}, "monitoring");
  const Reconciled taken = harness.reconcile(store(), {.objects = {other}});
  EXPECT_THAT(taken.error, HasSubstr(child.name()));
  EXPECT_THAT(taken.applied, IsEmpty());
}

class Recipes : public OperatorTest {
 protected:
  static void SetUpTestSuite() {
    shared_cluster().apply(Store::crd().dump() + named({"v1", "Namespace"}, "monitoring").dump());
  }
  void expect_crash_safe(const Registration& recipe, const std::vector<Json>& objects,
                         CrashCheckOptions check = {}) const {
    check.runs_at_once = 16;
    const CrashReport report = check_crash_safety(cluster, recipe, objects, check);
    EXPECT_EQ(report.text(), "");
    EXPECT_GE(report.cuts, 4);
  }
  static void remove_store(const Client& admin, const std::string& in) {
    admin.remove(Store::type(), {in, "s"});
  }
  bool ready_because(std::string_view reason) const {
    return get(Store::type(), "s").condition("Ready")["reason"] == reason;
  }
};

TEST_F(Recipes, APasswordSurvivesCrashes) {
  expect_crash_safe(add_password, {store()});
}

TEST_F(Recipes, AMigrationGatesTheRolloutAndSurvivesCrashes) {
  const Running app(options(), add_migration);
  apply(store());
  EXPECT_EVENTUALLY(ready_because("RolledOut"));
  const Json before = pod_template(get(kDeployment, "s"));

  apply(store("v2", images::kCrashing));
  EXPECT_EVENTUALLY(ready_because("MigrationFailed"));
  EXPECT_EQ(pod_template(get(kDeployment, "s")), before);
  EXPECT_EQ(list(kJob).size(), 1U);

  apply(store("v3"));
  EXPECT_EVENTUALLY(pod_template(get(kDeployment, "s"))["spec"]["containers"][0]["image"] == "v3");

  EXPECT_EVENTUALLY(std::ranges::count_if(list(kinds::kPod), [](const Object& pod) {
                      return pod.label("job-name").has_value();
                    }) == 1);

  expect_crash_safe(add_migration, {store()});
}

TEST_F(Recipes, AChangeOfTheSettingsRollsThePodsAndSurvivesCrashes) {
  const Running app(options(), add_rolling);
  apply(store());
  EXPECT_EVENTUALLY(ready_because("NoSettings"));
  apply(settings("a"));
  EXPECT_EVENTUALLY(ready_because("RolledOut"));
  apply(settings("b"));
  EXPECT_EVENTUALLY(list({"apps/v1", "ReplicaSet"}).size() == 2);

  expect_crash_safe(add_rolling, {settings("a"), store()});
}

TEST_F(Recipes, NoCrashLeaksABucket) {
  Buckets buckets;
  const auto count = [&](const std::string& in) {
    const std::lock_guard lock(buckets.mutex);
    const auto is_ours = [&](const std::string& name) { return name.starts_with(in + "-"); };
    return static_cast<int>(std::ranges::count_if(buckets.names, is_ours));
  };
  const auto remove = [&](const Client& admin, const std::string& in) {
    EXPECT_EQ(count(in), 1);
    remove_store(admin, in);
  };
  expect_crash_safe([&](Operator& app) { add_bucket(app, buckets); }, {store()},
                    {.then = {remove}, .outside = count});
  EXPECT_THAT(buckets.names, IsEmpty());
}

TEST_F(Recipes, NoCrashLeaksADashboard) {
  const auto exists = [&](const std::string& in) {
    return client.get(kConfigMap, {"monitoring", in + ".s"}).has_value();
  };
  const auto remove = [&](const Client& admin, const std::string& in) {
    EXPECT_TRUE(exists(in));
    remove_store(admin, in);
  };
  expect_crash_safe(add_dashboard, {store()}, {.then = {remove}, .outside = exists});
}

}  // namespace
}  // namespace rootward::testing::recipes
