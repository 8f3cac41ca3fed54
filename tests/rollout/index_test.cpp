// The cached model, and the index that holds it.
#include "index/object_index.hpp"

#include <gmock/gmock.h>

#include <map>
#include <random>

#include "kinds/registry.hpp"
#include "tests/rollout/scene.hpp"

namespace rootward::rollout::detail {
namespace {

using scenes::at;
using scenes::Scene;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

static_assert(sizeof(Pod) <= 64, "150,000 of these are cached");

const Uid kWeb = Uid::of("uid-web");

Projection projected(const Json& object) {
  const Kind kind = Object(object).kind();
  return project(Item(kind, object.dump()));
}

Index index_of(const Scene& scene) {
  Index index;
  for (const Object& object : scene.owned) index.put(projected(object));
  index.put(projected(scene.workload));
  return index;
}

Judgement judge_web(const Index& index, const MissingKinds& missing = {}) {
  return judge(index.evidence(*index.find(kWeb), missing), at(0), {});
}

TEST(Model, KeepsUuidsWholeAndTellsOtherUidsApart) {
  const std::string uuid = "01682a66-79a4-4aeb-991c-ef3fa2115426";
  EXPECT_EQ(Uid::of(uuid).text(), uuid);
  EXPECT_NE(Uid::of(uuid), Uid::of("01682A66-79a4-4aeb-991c-ef3fa2115426"));
  EXPECT_NE(Uid::of("a"), Uid::of("b"));
  EXPECT_TRUE(Uid::of("00000000-0000-0000-0000-000000000000"));
  EXPECT_FALSE(Uid::of(""));
}

TEST(Model, PacksAnyLabels) {
  const Labels labels{{"", "1:2"}, {"a", ""}, {"12", std::string("x\0y", 3)}};
  EXPECT_EQ(PackedLabels(labels).unpack(), labels);
}

TEST(Model, ARevisionHasItsWorkloadsTemplateDigest) {
  Scene scene("StatefulSet", 1);
  Json saved = scene.workload["spec"]["template"];
  scene.find("web-new").set({"data", "spec", "template"}, saved.set("$patch", "replace"));
  EXPECT_EQ(std::get<Revision>(projected(scene.find("web-new")).value).template_digest,
            std::get<Workload>(projected(scene.workload).value).template_digest);
}

TEST(Model, KeepsNothingOfWhatOtherControllersOwn) {
  Scene scene = Scene("Job", 1).pod();
  scene.find("web-new").set("data", {{"spec", "anything"}});
  for (const Object& object : scene.owned) EXPECT_EQ(projected(object).value.index(), 0U);
}

TEST(Model, KeepsNoExitMessageThatMayQuoteLogs) {
  Json container = scenes::crashing().set({"lastState", "terminated", "message"}, "no such file");
  const auto message = [&] {
    return Scene("ReplicaSet", 1).pod({.container = container}).verdict(0).message();
  };
  EXPECT_THAT(message(), ::testing::EndsWith("has exited 4 times, last with code 1"));
  container.set({"lastState", "terminated", "reason"}, "StartError");
  EXPECT_THAT(message(), ::testing::EndsWith("code 1 (StartError): no such file"));
}

TEST(UidMap, KeepsValuesInPlaceThroughGrowthErasureAndAMove) {
  UidMap<std::uint64_t> first;
  std::vector<const std::uint64_t*> addresses;
  for (std::uint64_t i = 0; i < 100; ++i) {
    addresses.push_back(&(first.find_or_add({1, i}).first = i));
  }
  std::vector<const std::uint64_t*> visited;
  first.each([&](const Uid&, const std::uint64_t& value) { visited.push_back(&value); });
  EXPECT_EQ(visited, addresses);

  UidMap<std::uint64_t> map = std::move(first);
  for (std::uint64_t i = 0; i < 100; i += 3) EXPECT_TRUE(map.erase({1, i}));
  EXPECT_FALSE(map.erase({1, 0}));
  EXPECT_THROW(map.at({1, 0}), std::out_of_range);
  EXPECT_EQ(map.size(), 66U);
  for (std::uint64_t i = 0; i < 100; ++i) {
    EXPECT_EQ(map.find({1, i}), i % 3 == 0 ? nullptr : addresses[i]) << i;
  }
  EXPECT_FALSE(map.find_or_add({1, 1}).second);
}

TEST(Index, ReportsOnlyTheWorkloadThatAChangeTouches) {
  Scene scene = Scene("Deployment", 1).pod();
  Index index = index_of(scene);
  Object& pod = scene.find("web-0");
  EXPECT_THAT(index.put(projected(pod.set({"status", "podIP"}, "10.0.0.1"))), IsEmpty());
  EXPECT_THAT(index.put(projected(scene.set({"metadata", "resourceVersion"}, "9").workload)),
              IsEmpty());
  EXPECT_THAT(index.put(projected(pod.set({"status", "phase"}, "Failed"))), ElementsAre(kWeb));
  EXPECT_THAT(index.erase(Uid::of("uid-web-0")), ElementsAre(kWeb));
  EXPECT_THAT(index.erase(Uid::of("uid-web-0")), IsEmpty());
  EXPECT_THAT(index.erase(kWeb), ElementsAre(kWeb));
  EXPECT_EQ(index.find(kWeb), nullptr);
}

TEST(Index, FollowsAReplicaSetThroughOrphaningAndAdoption) {
  Scene scene = Scene("Deployment", 1).pod();
  Index index = index_of(scene);
  const Uid set = Uid::of("uid-web-new");
  Object orphan = scene.find("web-new");
  orphan.edit("metadata").erase("ownerReferences");
  EXPECT_THAT(index.put(projected(orphan)), UnorderedElementsAre(kWeb, set));
  EXPECT_EQ(index.evidence(*index.find(set)).pods.at(0).pods.size(), 1U);
  EXPECT_FALSE(judge_web(index).revision);

  EXPECT_THAT(index.put(projected(scene.find("web-new"))), UnorderedElementsAre(kWeb, set));
  EXPECT_EQ(index.find(set), nullptr);
  EXPECT_EQ(judge_web(index).reason, Reason::RolledOut);
}

TEST(Index, OwnershipEndsAtTheNamespace) {
  Scene scene = Scene("DaemonSet", 1).pod({.container = scenes::crashing()});
  scene.find("web-0").set({"metadata", "namespace"}, "other");
  EXPECT_EQ(judge_web(index_of(scene)).reason, Reason::PodsNotReady);
}

TEST(Index, SweepsOneKindInOneNamespace) {
  Scene scene = Scene("DaemonSet", 2).pod({.old = true}).pod({.old = true});
  Index index = index_of(scene);
  EXPECT_THAT(index.put(projected(scene.find("web-1")), 1), IsEmpty());
  EXPECT_THAT(index.sweep(pod_kind(), "other", 1), IsEmpty());
  EXPECT_THAT(index.sweep(workload_kind({"apps/v1", "Deployment"}), "", 1), IsEmpty());
  EXPECT_THAT(index.sweep(pod_kind(), "shop", 1), ElementsAre(kWeb));
  EXPECT_EQ(judge_web(index).replicas.old, 1);
  EXPECT_TRUE(judge_web(index).revision);

  EXPECT_THAT(index.sweep(workload_kind({"apps/v1", "DaemonSet"}), "", 1), ElementsAre(kWeb));
  index.each_workload([](const Workload& left) { ADD_FAILURE() << left.key.name; });
}

TEST(Index, EqualsAPlainMapAfterAnyChanges) {
  std::mt19937 random(1);
  const auto uid = [](std::uint64_t number) { return Uid{1, number}; };
  Index index;
  std::map<Uid, Uid> owners;
  for (int step = 0; step < 3000; ++step) {
    const Uid pod = uid(10 + random() % 20);
    const Uid owner = uid(random() % 3);
    if (random() % 2 == 0) {
      index.erase(pod);
      owners.erase(pod);
    } else {
      index.put({&pod_kind(), pod, owner, "", Pod{.uid = pod}});
      owners[pod] = owner;
    }
    std::map<Uid, Uid> seen;
    for (std::uint64_t number = 0; number < 3; ++number) {
      const Workload workload{.uid = uid(number), .type = &workload_kind({"apps/v1", "DaemonSet"})};
      for (const PodGroup& group : index.evidence(workload).pods) {
        for (const Pod& child : group.pods)
          ASSERT_TRUE(seen.emplace(child.uid, group.owner).second);
      }
    }
    ASSERT_EQ(seen, owners);
  }
}

TEST(Judgement, TellsATrackerTheRevisionAndTheLastProgress) {
  Scene scene = Scene("Deployment", 2).pod({.since = -7}).pod({.old = true, .since = 9});
  const Judgement early = judge_web(index_of(scene));
  EXPECT_EQ(early.revision, (CurrentRevision{Uid::of("uid-web-new"), "web-new", 2, Stamp(at(0))}));
  EXPECT_TRUE(early.old_pods);
  EXPECT_EQ(early.last_progress, at(0));
  EXPECT_EQ(judge_web(index_of(scene.pod({.since = 5}))).last_progress, at(5));
  scene.set({"status", "conditions"},
            Json::array({scenes::condition("Progressing", "True", 8, "ReplicaSetUpdated")}));
  EXPECT_EQ(judge_web(index_of(scene)).last_progress, at(8));

  const Judgement blind = judge_web(index_of(scene), {&pod_kind(), &replica_set_kind()});
  EXPECT_FALSE(blind.revision);
  EXPECT_TRUE(blind.old_pods);
}

}  // namespace
}  // namespace rootward::rollout::detail
