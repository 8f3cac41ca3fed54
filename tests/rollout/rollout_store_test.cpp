// What a tracker makes of objects that change over minutes, or in an order that a real cluster
// gives only now and then.
#include "tracker/rollout_store.hpp"

#include <gmock/gmock.h>

#include "kinds/registry.hpp"
#include "rootward/rollout/detail/cache_view.hpp"
#include "tests/rollout/scene.hpp"

namespace rootward::rollout::detail {
namespace {

using scenes::Scene;
using ::testing::ElementsAre;

class Watched {
 public:
  explicit Watched(const Scene& scene, MissingKinds missing = {}) : missing_(std::move(missing)) {
    see(scene, 10);
    changes_.clear();
  }

  // Each object is heard at `seconds`, and judged a second later.
  Watched& see(const Scene& scene, int seconds) {
    for (const Object& object : scene.owned) put(object, seconds);
    put(scene.workload, seconds);
    return wait_until(seconds + 1);
  }

  void put(const Object& object, int seconds) {
    const std::string bytes = object.dump();
    store_.touch(store_.index().put(project(Item(object.kind(), bytes))), scenes::at(seconds));
  }

  void erase(std::string_view uid, int seconds) {
    store_.touch(store_.index().erase(Uid::of(uid)), scenes::at(seconds));
  }

  Watched& wait_until(int seconds) {
    store_.advance(scenes::at(seconds), missing_, changes_);
    return *this;
  }

  std::vector<Rollout> rollouts() const {
    std::vector<Rollout> all;
    store_.add_rollouts(all);
    return all;
  }

  Reason reason() const { return rollouts().at(0).verdict().reason(); }

  // As when its labels change.
  std::vector<Change::Type> select(Selection::State state, int seconds) {
    selection_ = state;
    changes_.clear();
    store_.touch_all(scenes::at(seconds));
    wait_until(seconds);
    std::vector<Change::Type> types;
    types.reserve(changes_.size());
    for (const Change& change : changes_) types.push_back(change.type());
    return types;
  }

  bool is_judged() const { return store_.find_rollout(Uid::of("uid-web")) != nullptr; }

  // The verdict of each revision as it was announced.
  std::vector<Reason> starts() const {
    std::vector<Reason> reasons;
    for (const Change& change : changes_) {
      if (change.type() == Change::Type::Started)
        reasons.push_back(change.rollout().verdict().reason());
    }
    return reasons;
  }

 private:
  Selection::State selection_ = Selection::State::Included;
  RolloutStore store_{{.settle = std::chrono::seconds(1),
                       .select = [this](const Workload&) { return Selection{selection_}; }},
                      scenes::at(10)};
  MissingKinds missing_;
  std::vector<Change> changes_;
};

Scene& retemplate(Scene& scene, const char* hostname, int generation) {
  return scene.set({"spec", "template", "spec", "hostname"}, hostname)
      .set({"metadata", "generation"}, generation);
}

Scene completed_deployment() {
  Scene scene("Deployment", 1);
  scene.pod().progressing("True", "NewReplicaSetAvailable",
                          "ReplicaSet \"web-new\" has successfully progressed.");
  return scene;
}

Scene daemons(int updated, int available) {
  Scene scene("DaemonSet", 10);
  return scene.set({"status", "currentNumberScheduled"}, 10)
      .set({"status", "updatedNumberScheduled"}, updated)
      .set({"status", "numberAvailable"}, available);
}

TEST(RolloutStore, WithoutPodsTheHardTimeoutStillTimesAStall) {
  Watched watched(daemons(1, 9), {&pod_kind()});
  for (int updated = 2; updated <= 5; ++updated) {
    EXPECT_EQ(watched.see(daemons(updated, 9), updated * 200).reason(), Reason::Updating);
  }
  // Neither flapping nor an edit that makes no revision is progress.
  watched.see(daemons(5, 8), 1100);
  watched.see(
      daemons(5, 9).set({"metadata", "generation"}, 3).set({"status", "observedGeneration"}, 3),
      1200);
  EXPECT_EQ(watched.wait_until(1300).reason(), Reason::Updating);
  EXPECT_EQ(watched.wait_until(1301).reason(), Reason::HardTimeout);
}

TEST(RolloutStore, WithoutPodsAvailabilityThatRecoversIsProgress) {
  Watched watched(daemons(1, 9), {&pod_kind()});
  for (int available = 0; available < 5; ++available) {
    EXPECT_EQ(watched.see(daemons(10, available), 20 + available * 200).reason(),
              Reason::PodsNotReady);
  }
}

TEST(RolloutStore, AWorkloadThatIsMadeWhileVerdictsAreHeldIsStillNew) {
  Watched watched(completed_deployment());
  Scene later("ReplicaSet", 1);
  later.set({"metadata", "uid"}, "uid-later")
      .set({"metadata", "creationTimestamp"}, scenes::stamp(20));
  watched.put(later.workload, 20);
  EXPECT_THAT(watched.wait_until(170).starts(), ElementsAre(Reason::Scaling));
}

TEST(RolloutStore, AHiddenWorkloadIsJudgedButNoListenerHearsOfIt) {
  using State = Selection::State;
  Scene scene = completed_deployment();
  Watched watched(scene);
  EXPECT_THAT(watched.select(State::Hidden, 20), ElementsAre(Change::Type::Removed));
  retemplate(scene, "next", 3).add_revision("next", 3, 30);
  scene.set({"status", "observedGeneration"}, 3).set({"status", "updatedReplicas"}, 0);
  watched.see(scene.progressing("True", "NewReplicaSetCreated"), 30);
  EXPECT_THAT(watched.starts(), ElementsAre());
  EXPECT_TRUE(watched.rollouts().empty());
  EXPECT_TRUE(watched.is_judged());

  EXPECT_THAT(watched.select(State::Included, 40), ElementsAre(Change::Type::Found));
  EXPECT_TRUE(watched.rollouts().at(0).active());
  EXPECT_THAT(watched.select(State::Excluded, 50), ElementsAre(Change::Type::Removed));
  EXPECT_FALSE(watched.is_judged());
}

class RefusedTemplate : public ::testing::Test {
 protected:
  RefusedTemplate() {
    retemplate(scene, "bad", 3).progressing("False", "ReplicaSetCreateError", "it is invalid");
    watched.see(scene, 100);
    watched.see(retemplate(scene, "next", 4), 200);
  }

  Scene scene = completed_deployment();
  Watched watched{scene};
};

TEST_F(RefusedTemplate, DoesNotFailItsSuccessor) {
  scene.add_revision("next", 3, 202);
  scene.set({"status", "observedGeneration"}, 4).set({"status", "updatedReplicas"}, 0);
  watched.see(scene.progressing("True", "NewReplicaSetCreated"), 202);
  EXPECT_THAT(watched.starts(), ElementsAre(Reason::CreateRejected, Reason::Updating));
}

TEST_F(RefusedTemplate, MayBeFollowedByAnother) {
  EXPECT_THAT(watched.wait_until(205).starts(), ElementsAre(Reason::CreateRejected));
  EXPECT_THAT(watched.wait_until(206).starts(),
              ElementsAre(Reason::CreateRejected, Reason::CreateRejected));
}

TEST(RolloutStore, ATemplateThatANewerServerSpellsOtherwiseIsNoRollout) {
  Scene scene = completed_deployment();
  Watched watched(scene);
  scene.set({"spec", "template", "spec", "newDefault"}, true).set({"metadata", "generation"}, 3);
  watched.see(scene, 20).see(scene.set({"status", "observedGeneration"}, 3), 22);
  EXPECT_EQ(watched.wait_until(1000).reason(), Reason::RolledOut);
  EXPECT_FALSE(watched.rollouts().at(0).active());
  EXPECT_THAT(watched.starts(), ElementsAre());
}

TEST(RolloutStore, ADeletedWorkloadGoesBeforeItsNamesakeShows) {
  Scene scene = completed_deployment();
  Watched watched(scene);
  watched.put(scene.set({"metadata", "uid"}, "uid-again").workload, 20);
  watched.erase("uid-web", 21);
  const std::vector<Rollout> shown = watched.wait_until(21).rollouts();
  ASSERT_EQ(shown.size(), 1U);
  EXPECT_EQ(uid_of(shown[0]), Uid::of("uid-again"));
}

}  // namespace
}  // namespace rootward::rollout::detail
