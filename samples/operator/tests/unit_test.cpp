// The reconciler and the webhooks, with no cluster.
#include <gmock/gmock.h>

#include <rootward/testing/unit.hpp>

#include "app.hpp"

namespace sample::unit {

using rw::rollout::Reason;
using rw::testing::Named;
using rw::testing::Reconciled;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class OneApp : public ::testing::Test {
 protected:
  OneApp() {
    store.spec.processes = {{.name = "web", .image = "web:1", .replicas = 2, .port = 8080},
                            {.name = "db", .type = ProcessType::StatefulSet, .image = "db:1"}};
  }
  std::vector<rw::Json> children() const {
    const std::vector<rw::Object> applied = harness.reconcile(store).applied;
    return {applied.begin(), applied.end()};
  }

  const rw::testing::Harness harness{[](rw::Operator& app) { add_controllers(app, 1); }};
  const rw::Kind deployment = k8s::Deployment::type();
  const rw::Kind stateful_set = k8s::StatefulSet::type();
  const rw::Kind service = k8s::Service::type();
  App store{rw::Key{"shop", "store"}};
};

TEST_F(OneApp, GetsAWorkloadAndAServiceForEachProcess) {
  const Reconciled result = harness.reconcile(store);
  EXPECT_EQ(result.error, "");
  EXPECT_EQ(result.applied.size(), 4U);
  EXPECT_EQ(result.child(deployment, "store-web")["spec"]["replicas"], 2);
  EXPECT_EQ(result.child(service, "store-web")["spec"]["ports"][0]["port"], 8080);
  EXPECT_EQ(result.child(stateful_set, "store-db")["spec"]["serviceName"], "store-db-headless");
  EXPECT_EQ(result.child(service, "store-db-headless")["spec"]["clusterIP"], "None");
  EXPECT_EQ(result.condition("Ready")["reason"], "NotObserved");
}

TEST_F(OneApp, IsReadyOnlyOnceEveryRolloutIsComplete) {
  rw::testing::Given given{.rollouts = {{deployment, "store-web"}, {stateful_set, "store-db"}}};
  EXPECT_EQ(harness.reconcile(store, given).condition("Ready")["status"], "True");
  given.rollouts[1].reason = Reason::CrashLooping;
  const Reconciled broken = harness.reconcile(store, given);
  EXPECT_EQ(broken.condition("Ready")["reason"], "CrashLooping");
  EXPECT_EQ(App(broken.object).status.processes.at(1).phase, "failed");
}

TEST_F(OneApp, LosesTheChildrenOfARemovedProcess) {
  const rw::testing::Given given{.children = children()};
  store.spec.processes.pop_back();
  EXPECT_THAT(harness.reconcile(store, given).pruned,
              ElementsAre(Named{stateful_set, {"shop", "store-db"}},
                          Named{service, {"shop", "store-db-headless"}}));
}

TEST_F(OneApp, KeepsAWorkloadWhoseTypeHasChanged) {
  const rw::testing::Given given{.children = children()};
  store.spec.processes[1].type = ProcessType::Deployment;
  const Reconciled result = harness.reconcile(store, given);
  EXPECT_THAT(result.pruned, ElementsAre());
  EXPECT_EQ(result.condition("Ready")["reason"], "NeedsReplacement");
  EXPECT_EQ(result.events.at(0).reason, "NeedsReplacement");
}

TEST_F(OneApp, ReportsAFailedWriteAndGoesOnWithTheOtherProcesses) {
  const Reconciled result =
      harness.reconcile(store, {.failures = {{rw::testing::Verb::Apply, deployment}}});
  EXPECT_NE(result.error, "");  // so it is retried
  EXPECT_EQ(result.condition("Ready")["reason"], "ApplyFailed");
  EXPECT_EQ(result.applied.at(0).name(), "store-db");
}

TEST_F(OneApp, HasItsClaimsMountedAndMayMountNothingElse) {
  store.spec.processes[1].claims = {{.metadata = {"data"}}};
  const App admitted(harness.review(store).object);
  EXPECT_EQ(admitted.spec.processes.at(1).mounts.at(0).mount_path, "/mnt/data");
  store.spec.processes[1].mounts = {{"logs", "/logs"}};
  EXPECT_THAT(harness.review(store).message, HasSubstr(R"(mounts "logs", which is not among)"));
}

}  // namespace sample::unit
