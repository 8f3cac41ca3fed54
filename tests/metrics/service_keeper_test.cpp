// The ServiceKeeper over time, on the real cluster, in this process.
#include "rootward/metrics/service_keeper.hpp"

#include <fmt/core.h>
#include <atomic>
#include <mutex>

#include "rootward/kube/log.hpp"
#include "tests/metrics/service_fixture.hpp"
#include "tests/ownerref/variables.hpp"

namespace rootward::testing {
namespace {

using std::chrono_literals::operator""h;
using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;
using metrics::KeeperOptions;
using metrics::ServiceKeeper;
using metrics::SyncState;

class Keeper : public ServiceFixture {
 protected:
  Keeper() {
    log::set_sink([this](const log::Record& record) {
      const std::lock_guard lock(mutex);
      lines += record.message + "\n";
    });
    apply(deployment("op"));
    pod_name = ready_pods("app=op").front().name();
    variables.emplace(Environment{{"POD_NAME", pod_name}, {"POD_NAMESPACE", ns}});
  }
  ~Keeper() override { log::set_sink({}); }

  Client least_privileged() const {
    return grant({kReadPods, kReadRevisions, kReadDeployments, kKeepService, kKeepMonitor})
        .client();
  }

  // Rechecks often, and counts the passes.
  KeeperOptions brisk(metrics::ServiceOptions options = {}) {
    options.edit_service = [this, edit = options.edit_service](Object& object) {
      ++passes;
      if (edit) edit(object);
    };
    return {.service = options, .recheck = 100ms};
  }

  void let_passes_go_by() {
    const int wanted = passes + 6;
    EXPECT_EVENTUALLY(passes >= wanted);
  }

  std::string logged() {
    const std::lock_guard lock(mutex);
    return lines;
  }

  static SyncState state_of(const ServiceKeeper& keeper) { return keeper.result().value().state(); }

  std::mutex mutex;
  std::string lines;
  std::atomic<int> passes = 0;
  std::string pod_name;
  std::optional<Variables> variables;
};

TEST_F(Keeper, RepairsDriftAndDeletionThroughItsWatch) {
  const ServiceKeeper keeper(least_privileged(), {.recheck = 1h});
  ASSERT_EVENTUALLY(keeper.in_sync()) << logged();
  const Object first = service();
  for (const char* drift : {R"({"spec": {"selector": {"more": "x"}, "type": "NodePort"}})",
                            R"({"spec": {"ports": [{"name": "http-metrics", "port": 1}]}})",
                            R"({"metadata": {"ownerReferences": null}})"}) {
    patch_service(drift);
    ASSERT_EVENTUALLY(service()["spec"] == first["spec"] && service().controller())
        << drift << logged();
  }
  EXPECT_EQ(service().uid(), first.uid());
  client.remove(kinds::kService, key("op-metrics"));
  EXPECT_EVENTUALLY_EQ(owner_of(service()), "Deployment/op");
}

TEST_F(Keeper, PacesItselfAgainstARival) {
  const ServiceKeeper keeper(least_privileged(), {.recheck = 1h});
  ASSERT_EVENTUALLY(keeper.in_sync());
  int repairs = 0;
  const auto start = std::chrono::steady_clock::now();
  for (; repairs < 7; ++repairs) {
    patch_service(fmt::format(R"({{"spec": {{"selector": {{"app": "rival-{}"}}}}}})", repairs));
    ASSERT_EVENTUALLY_EQ(service()["spec"]["selector"]["app"], "op");
  }
  EXPECT_GE(std::chrono::steady_clock::now() - start, 3s) << "only five repairs come at once";
}

TEST_F(Keeper, NamesARivalThatRepeatsItselfAndStillRepairsLater) {
  const ServiceKeeper keeper(least_privileged(), brisk());
  ASSERT_EVENTUALLY(keeper.in_sync());
  for (int repairs = 0; repairs < 5; ++repairs) {
    EXPECT_THAT(logged(), ::testing::Not(::testing::HasSubstr("keeps changing")));
    patch_service(R"({"spec": {"selector": {"app": "rival"}}})");
    ASSERT_EVENTUALLY_EQ(service()["spec"]["selector"]["app"], "op");
  }
  EXPECT_THAT(logged(), ::testing::HasSubstr("keeps changing Service"));
}

TEST_F(Keeper, DoesNotRepeatAWriteThatTheServerRejects) {
  const std::vector<std::pair<const char*, Json>> faults{{"unknownField", true},
                                                         {"clusterIP", "None"}};
  const Client op = least_privileged();
  for (const auto& fault : faults) {
    {
      const ServiceKeeper good(op);
      ASSERT_EVENTUALLY(good.in_sync());
    }
    const long before = writes();
    const ServiceKeeper keeper(op, brisk({.edit_service = [&](Object& object) {
                                 object.set({"spec", fault.first}, fault.second);
                               }}));
    let_passes_go_by();
    EXPECT_EQ(state_of(keeper), SyncState::Failed);
    EXPECT_LT(writes() - before, 4) << fault.first;
  }
  EXPECT_EQ(occurrences(logged(), "unknownField"), 1U) << logged();
}

TEST_F(Keeper, DefersToALaterReplicaWhileItRuns) {
  const Client op = least_privileged();
  const ServiceKeeper keeper(op, brisk());
  ASSERT_EVENTUALLY(keeper.in_sync());
  const std::string newer = apply(pod("newer")).name();
  patch_service(R"({"metadata": {"annotations": {"rootward.io/digest": "theirs",
                                                 "rootward.io/written-by": "newer"}},
                    "spec": {"ports": [{"name": "http-metrics", "port": 9000}]}})");
  EXPECT_EVENTUALLY_EQ(state_of(keeper), SyncState::Superseded);
  let_passes_go_by();
  EXPECT_EQ(ports(), "http-metrics:9000");
  EXPECT_TRUE(keeper.result()->problems().empty());
  patch_service(R"({"spec": {"selector": {"app": "newer"}}})");
  EXPECT_EVENTUALLY(occurrences(logged(), "give each its own --name") == 1);
  client.remove(kinds::kPod, key(newer));
  EXPECT_EVENTUALLY_EQ(ports(), "http-metrics:8383");
}

TEST_F(Keeper, FollowsTheMonitorKindAsItComesAndGoes) {
  const ServiceKeeper keeper(least_privileged(), brisk({.monitor_labels = {{"release", "prom"}}}));
  ASSERT_EVENTUALLY(keeper.in_sync());
  cluster.apply_object(crd(kMonitor));
  ASSERT_EVENTUALLY_EQ(get(kMonitor, "op-metrics").label("release"), "prom") << logged();
  const Json spec = get(kMonitor, "op-metrics")["spec"];
  client.patch(kMonitor, key("op-metrics"), {{"spec", {{"endpoints", Json::array()}}}});
  EXPECT_EVENTUALLY_EQ(Json(get(kMonitor, "op-metrics")["spec"]), spec);
  client.remove(kMonitor, key("op-metrics"));
  EXPECT_EVENTUALLY(exists(kMonitor, "op-metrics"));
  remove_monitor_kind();
  EXPECT_EVENTUALLY_EQ(keeper.result()->monitor_state(), SyncState::Skipped);
  EXPECT_TRUE(keeper.in_sync());
}

TEST_F(Keeper, AcceptsWhatAdmissionMakesOfItsWrite) {
  const ServiceKeeper keeper(
      least_privileged(), brisk({.edit_service = [](Object& object) {
        // The server turns a target of 0 into the port, as a mutating webhook might.
        object.edit("spec").edit("ports").edit(std::size_t{0}).set("targetPort", 0);
      }}));
  ASSERT_EVENTUALLY_EQ(state_of(keeper), SyncState::Failed);
  const long before = writes();
  let_passes_go_by();
  EXPECT_EQ(writes(), before);
  EXPECT_EQ(occurrences(logged(), "is not stored as we write it"), 1U) << logged();
}

TEST_F(Keeper, TakesUpRightsAsTheyComeAndNeedsNoWatch) {
  const ServiceKeeper keeper(grant({}).client(), {.recheck = 1h});
  ASSERT_EVENTUALLY(occurrences(logged(), "pods") > 0);
  EXPECT_FALSE(keeper.chain());
  grant({kReadPods,
         kReadRevisions,
         kReadDeployments,
         {{""}, {"services"}, {"get", "create", "patch"}}});
  ASSERT_EVENTUALLY(keeper.in_sync()) << logged();
  client.remove(kinds::kService, key("op-metrics"));
  EXPECT_EVENTUALLY(exists(kinds::kService, "op-metrics"));
}

TEST_F(Keeper, CanFindTheOwnersAlone) {
  const ServiceKeeper keeper(least_privileged(), {.owners_only = true});
  ASSERT_EVENTUALLY(keeper.result());
  EXPECT_EQ(keeper.chain()->root().text(), "Deployment/op");
  EXPECT_EQ(ownerref::workload_name(*keeper.chain()).text(), "op");
  EXPECT_EQ(state_of(keeper), SyncState::Skipped);
  EXPECT_TRUE(list(kinds::kService).empty());
  EXPECT_THROW(ServiceKeeper(client, {.service = {.port = -1}}), Error);
  EXPECT_THROW(ServiceKeeper(client, {.recheck = 0s}), Error);
}

}  // namespace
}  // namespace rootward::testing
