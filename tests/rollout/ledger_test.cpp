// What a tracker makes of objects that change over minutes, or in an order that a real cluster
// gives only now and then.
#include "rollout/src/tracker/ledger.hpp"

#include <gmock/gmock.h>

#include "rootward/rollout/detail/neighbourhood.hpp"
#include "tests/rollout/scene.hpp"

namespace rootward::rollout::detail {
namespace {

using scenes::Scene;
using ::testing::ElementsAre;

class Watched {
 public:
  explicit Watched(const Scene& scene, Gaps gaps = {}) : gaps_(gaps) {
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
    ledger_.touch(ledger_.index().put(project(Item(object.kind(), bytes))), scenes::at(seconds));
  }

  void erase(std::string_view uid, int seconds) {
    ledger_.touch(ledger_.index().erase(Uid::of(uid)), scenes::at(seconds));
  }

  Watched& wait_until(int seconds) {
    ledger_.advance(scenes::at(seconds), gaps_, changes_);
    return *this;
  }

  std::vector<Rollout> rollouts() const {
    std::vector<Rollout> all;
    ledger_.add_rollouts(all);
    return all;
  }

  Reason reason() const { return rollouts().at(0).verdict().reason(); }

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
  Ledger ledger_{{.settle = std::chrono::seconds(1),
                  .place = [](const Workload&) { return Placement{Placement::State::Included}; }},
                 scenes::at(10)};
  Gaps gaps_;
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

TEST(Ledger, WithoutPodsTheHardTimeoutStillTimesAStall) {
  Watched watched(daemons(1, 9), {.pods = true});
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

TEST(Ledger, WithoutPodsAvailabilityThatRecoversIsProgress) {
  Watched watched(daemons(1, 9), {.pods = true});
  for (int available = 0; available < 5; ++available) {
    EXPECT_EQ(watched.see(daemons(10, available), 20 + available * 200).reason(),
              Reason::PodsNotReady);
  }
}

TEST(Ledger, AWorkloadThatIsMadeWhileVerdictsAreHeldIsStillNew) {
  Watched watched(completed_deployment());
  Scene later("ReplicaSet", 1);
  later.set({"metadata", "uid"}, "uid-later")
      .set({"metadata", "creationTimestamp"}, scenes::stamp(20));
  watched.put(later.workload, 20);
  EXPECT_THAT(watched.wait_until(170).starts(), ElementsAre(Reason::Scaling));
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

TEST(Ledger, ATemplateThatANewerServerSpellsOtherwiseIsNoRollout) {
  Scene scene = completed_deployment();
  Watched watched(scene);
  scene.set({"spec", "template", "spec", "newDefault"}, true).set({"metadata", "generation"}, 3);
  watched.see(scene, 20).see(scene.set({"status", "observedGeneration"}, 3), 22);
  EXPECT_EQ(watched.wait_until(1000).reason(), Reason::RolledOut);
  EXPECT_FALSE(watched.rollouts().at(0).active());
  EXPECT_THAT(watched.starts(), ElementsAre());
}

TEST(Ledger, ADeletedWorkloadGoesBeforeItsNamesakeShows) {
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
