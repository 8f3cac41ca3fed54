// Names, selectors and ownership, decided without a cluster.
#include <gmock/gmock.h>

#include <set>

#include "managed/src/pod_selector.hpp"
#include "rootward/kube/detail/name_syntax.hpp"
#include "rootward/managed/names.hpp"
#include "rootward/managed/object_writer.hpp"
#include "rootward/managed/ownership.hpp"

namespace rootward::managed {
namespace {

using detail::is_label_key;
using detail::is_label_value;
using ownerref::Chain;
using ownerref::Ending;
using ownerref::kind_matches;
using ownerref::Link;
using ownerref::WorkloadName;
using ::testing::HasSubstr;

OwnerReference ref(const char* api_version, const char* kind, const std::string& name) {
  return {{api_version, kind}, name, std::string(kind) + ":" + name};
}

const auto kPod = ref("v1", "Pod", "op-6d4b-x2k9p");
const auto kRevision = ref("apps/v1", "ReplicaSet", "op-6d4b");
const auto kOldRevision = ref("apps/v1", "ReplicaSet", "op-11aa");
const auto kDeployment = ref("apps/v1", "Deployment", "op");
const auto kStack = ref("example.com/v1", "Stack", "prod");
const auto kJob = ref("batch/v1", "Job", "nightly-29000000");
const auto kCronJob = ref("batch/v1", "CronJob", "nightly");
const auto kReplicator = ref("v1", "ReplicationController", "op-7");
const auto kConfig = ref("apps.openshift.io/v1", "DeploymentConfig", "op");
const Labels kPodLabels{{"app", "op"}, {"pod-template-hash", "6d4b"}};

// Each is controlled by the next. Refused leaves the last unread; other early endings leave it out.
Chain chain(const std::vector<OwnerReference>& references, Ending ending = Ending::Root,
            const Labels& labels = kPodLabels) {
  std::vector<Link> links;
  for (std::size_t i = 0; i < references.size(); ++i) {
    const OwnerReference& own = references[i];
    Object object(Json{{"apiVersion", own.kind.api_version()},
                       {"kind", own.kind.name()},
                       {"metadata", {{"name", own.name}, {"uid", own.uid}, {"labels", labels}}}});
    if (i + 1 < references.size()) {
      object.edit("metadata")
          .edit("ownerReferences")
          .push_back(controller_reference(references[i + 1]));
    } else if (ending != Ending::Root) {
      if (ending == Ending::Refused || i == 0) links.emplace_back(own, "");
      break;
    }
    links.emplace_back(object);
  }
  return Chain(std::move(links), ending);
}

std::string name_of(const Chain& from) {
  const WorkloadName name = workload_name(from);
  return name.text() + (name.stable() ? "" : " (unstable)");
}

TEST(WorkloadNames, SkipRevisionsAndStopBelowTheRoot) {
  EXPECT_EQ(name_of(chain({kPod})), kPod.name);
  EXPECT_EQ(name_of(chain({kPod, ref("v1", "Node", "node-1")}, Ending::Node)), kPod.name);
  EXPECT_EQ(name_of(chain({kPod, kRevision, kDeployment, kStack})), "op");
  EXPECT_EQ(name_of(chain({kPod, ref("apps/v1", "StatefulSet", "db"), kStack})), "db");
  EXPECT_EQ(name_of(chain({kPod, kJob, kCronJob})), "nightly");
  EXPECT_EQ(name_of(chain({kPod, kReplicator, kConfig})), "op");
  EXPECT_EQ(name_of(chain({kPod, kJob})), kJob.name);
  EXPECT_EQ(name_of(chain({kPod, ref("apps/v1", "ReplicaSet", "lone")})), "lone");
  EXPECT_EQ(name_of(chain({kPod, ref("example.com/v1", "Job", "own"), kStack})), "own");
}

TEST(WorkloadNames, SurviveShortChains) {
  EXPECT_EQ(name_of(chain({kPod, kRevision}, Ending::Refused)), "op");
  EXPECT_EQ(name_of(chain({kPod, kRevision})), "op") << "an orphan";
  EXPECT_EQ(name_of(chain({kPod, kRevision, kDeployment}, Ending::StopKind)), "op");
  EXPECT_EQ(name_of(chain({kPod, kJob, kCronJob}, Ending::Refused)), "nightly");
  EXPECT_EQ(name_of(chain({kPod, kReplicator}, Ending::Refused, {{"deploymentconfig", "op"}})),
            "op");
  EXPECT_EQ(name_of(chain({kPod, kReplicator}, Ending::Refused)), "op-7 (unstable)");
  EXPECT_EQ(name_of(chain({kPod, kJob}, Ending::Refused)), kJob.name + " (unstable)");
  EXPECT_EQ(name_of(chain({kPod, kOldRevision}, Ending::Refused)), "op-11aa (unstable)");
}

TEST(Kinds, MatchWithOrWithoutTheirGroup) {
  for (const char* spelling :
       {"Deployment", "deployment", "Deployment.apps", "deployment.v1.apps"}) {
    EXPECT_TRUE(kind_matches(spelling, kDeployment.kind)) << spelling;
  }
  for (const char* spelling : {"", "Deploy", "Deployment.example.com", "Deployment."}) {
    EXPECT_FALSE(kind_matches(spelling, kDeployment.kind)) << spelling;
  }
  EXPECT_TRUE(kind_matches("Pod.", kPod.kind));
  EXPECT_THROW(Chain({}), Error);
}

TEST(ServiceNames, AreValidAndDistinct) {
  const std::string longest(55, 'a');
  EXPECT_EQ(service_name("op", "metrics"), "op-metrics");
  EXPECT_EQ(service_name(longest, "metrics"), longest + "-metrics");
  EXPECT_EQ(service_name("op.v1", "metrics"), "op-v1-2516a7ed-metrics")
      << "clusters hold this name";

  std::set<std::string> seen;
  for (const std::string& name : std::vector<std::string>{
           "op.v1", "op-v1", "Op-v1", "3scale", "x3scale", longest + "a", longest + "b", "-", "é",
           "a/b", std::string(45, 'a') + "." + longest, std::string(253, 'z')}) {
    const std::string service = service_name(name, "metrics");
    EXPECT_THAT(service, ::testing::MatchesRegex("[a-z][-a-z0-9]{0,54}-metrics"));
    EXPECT_TRUE(seen.insert(service).second) << service;
    EXPECT_TRUE(is_label_value(managed_labels(name).at("rootward.io/name"))) << name;
  }
  EXPECT_EQ(managed_labels("op.v1").at("rootward.io/name"), "op.v1");
}

TEST(LabelSyntax, IsKubernetes) {
  for (const char* key : {"a", "A_b.c-d", "example.com/Team"})
    EXPECT_TRUE(is_label_key(key)) << key;
  for (const char* key : {"", "/a", "a/", "a/b/c", "Example.com/a", "a..b/c", "-a", "a b"}) {
    EXPECT_FALSE(is_label_key(key)) << key;
  }
  EXPECT_TRUE(is_label_value(""));
  EXPECT_FALSE(is_label_value(std::string(64, 'a')));
}

Json selecting(Json selector) {
  return {{"spec", {{"selector", std::move(selector)}}}};
}

Json matching(const Labels& labels) {
  return selecting({{"matchLabels", labels}});
}

TEST(Selectors, ComeFromTheWorkloadVersionAndAll) {
  const Labels own{{"app", "op"}, {"version", "canary"}};
  const Labels pod{{"app", "op"}, {"version", "canary"}, {"team", "a"}};
  const PodSelector selector = choose_selector(
      chain({kPod, kRevision, kDeployment}, Ending::Root, pod), matching(own), nullptr);
  EXPECT_EQ(selector.labels, own);
  EXPECT_EQ(selector.warning, "");
  EXPECT_FALSE(selector.guessed);
  EXPECT_EQ(choose_selector(chain({kPod, kReplicator, kConfig}, Ending::Root, pod), selecting(own),
                            nullptr)
                .labels,
            own);
}

TEST(Selectors, UseOurValuesForExpressions) {
  const auto with = [](const char* key, const char* operation, Json values) {
    const Json expression{{"key", key}, {"operator", operation}, {"values", std::move(values)}};
    return choose_selector(chain({kPod, kRevision, kDeployment}),
                           selecting({{"matchExpressions", Json::array({expression})}}), nullptr);
  };
  const Labels app{{"app", "op"}};
  EXPECT_EQ(with("app", "In", Json::array({"op"})).labels, app);
  EXPECT_EQ(with("app", "In", Json::array({"op"})).warning, "");
  EXPECT_THAT(with("app", "In", Json::array({"op", "b"})).warning, HasSubstr("matchExpressions"));
  EXPECT_EQ(with("app", "Exists", nullptr).labels, app);
  EXPECT_EQ(with("other", "DoesNotExist", nullptr).labels, app);
  EXPECT_NE(with("other", "DoesNotExist", nullptr).warning, "");
}

TEST(Selectors, ComeFromTheRevisionIfTheWorkloadGivesNone) {
  const Labels app{{"app", "op"}};
  const PodSelector refused = choose_selector(
      chain({kPod, kRevision, kDeployment}, Ending::Refused), nullptr, matching(kPodLabels));
  EXPECT_EQ(refused.labels, app);
  EXPECT_TRUE(refused.guessed);
  EXPECT_EQ(choose_selector(chain({kPod, kRevision}), matching(kPodLabels), nullptr).labels, app)
      << "an orphan";

  const Labels shifted{{"deployment", "op-7"}, {"deploymentconfig", "op"}};
  EXPECT_EQ(choose_selector(chain({kPod, kReplicator, kConfig}, Ending::Root, shifted),
                            selecting({{"database", "elsewhere"}}), selecting(shifted))
                .labels,
            (Labels{{"deploymentconfig", "op"}}));
}

TEST(Selectors, FallBackOnPodLabelsThatLast) {
  const Labels lasting{{"app.kubernetes.io/name", "op"}, {"release", "blue"}, {"conversion", "on"}};
  Labels labels = lasting;
  for (const char* key :
       {"pod-template-hash", "controller-revision-hash", "pod-template-generation",
        "statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-uid",
        "batch.kubernetes.io/controller-uid", "job-name", "batch.kubernetes.io/job-name",
        "batch.kubernetes.io/job-completion-index", "app.kubernetes.io/version", "version",
        "helm.sh/chart", "checksum/config", "topology.kubernetes.io/zone", "git_sha"}) {
    labels[key] = "1";
  }
  labels["member"] = kPod.name;
  const PodSelector selector =
      choose_selector(chain({kPod, kStack}, Ending::Root, labels), {}, nullptr);
  EXPECT_EQ(selector.labels, lasting);
  EXPECT_THAT(selector.warning, HasSubstr("Stack/prod has no selector"));
}

TEST(Selectors, OfJobsArePerRunOnlyWithoutACronJob) {
  const Labels run{{"batch.kubernetes.io/controller-uid", "u"}};
  Labels labels = run;
  EXPECT_EQ(
      choose_selector(chain({kPod, kJob}, Ending::Root, labels), matching(run), nullptr).labels,
      run);
  EXPECT_EQ(choose_selector(chain({kPod, kJob, kCronJob}, Ending::Root, labels), {}, matching(run))
                .labels,
            Labels());

  labels.insert({{"app", "nightly"}, {"injected", "x"}});
  Json cron_job;
  cron_job.set({"spec", "jobTemplate", "spec", "template", "metadata", "labels", "app"}, "nightly");
  EXPECT_EQ(
      choose_selector(chain({kPod, kJob, kCronJob}, Ending::Root, labels), cron_job, matching(run))
          .labels,
      (Labels{{"app", "nightly"}}));
  EXPECT_EQ(choose_selector(chain({kPod}), nullptr, nullptr).labels, Labels()) << "a bare Pod";
}

TEST(Ownership, MovesToAVerifiedRoot) {
  const Chain ours = chain({kPod, kRevision, kDeployment, kStack});
  EXPECT_EQ(choose_owner(ours, {chain({kStack})}), kStack);
  EXPECT_EQ(choose_owner(ours, {chain({kDeployment, kStack})}), kStack);
  EXPECT_EQ(choose_owner(ours, {chain({kOldRevision, kDeployment, kStack})}), kStack);
  EXPECT_EQ(choose_owner(ours, {chain({kCronJob}, Ending::OwnerGone)}), kStack);
  EXPECT_EQ(choose_owner(ours, {chain({kConfig}, Ending::NotServed)}), kStack);
  EXPECT_EQ(choose_owner(chain({kPod, kRevision, kDeployment, kStack}, Ending::StopKind),
                         {.chain = chain({kStack}), .above_stop = true}),
            kDeployment);
}

TEST(Ownership, LeavesOthersAlone) {
  const Chain ours = chain({kPod, kRevision, kDeployment, kStack});
  EXPECT_EQ(choose_owner(ours, {.chain = chain({kCronJob, kStack}), .serves_us = true}),
            std::nullopt);
  EXPECT_EQ(choose_owner(ours, {chain({kCronJob}, Ending::Refused)}), std::nullopt);
  EXPECT_EQ(choose_owner(chain({kPod, kRevision}, Ending::Refused), {chain({kCronJob})}),
            std::nullopt);
}

TEST(Ownership, NeverPassesFromALiveWorkloadToAnUnverifiedRoot) {
  const Chain blind = chain({kPod, kRevision}, Ending::Refused);
  EXPECT_EQ(choose_owner(blind, {chain({kDeployment})}), kDeployment);
  EXPECT_EQ(choose_owner(blind, {chain({kOldRevision}, Ending::Refused)}), kOldRevision);
  EXPECT_EQ(choose_owner(blind, {.chain = chain({kStack}), .serves_us = true}), kStack);
  EXPECT_EQ(choose_owner(chain({kPod, kRevision, kDeployment, kStack}, Ending::Refused),
                         {chain({kDeployment, kStack}, Ending::Refused)}),
            kDeployment);
  EXPECT_EQ(choose_owner(chain({kPod, kRevision, kDeployment, kStack}, Ending::NotServed),
                         {chain({kStack}, Ending::NotServed)}),
            kStack);
  // A revision would take the Service with it at the next upgrade.
  EXPECT_EQ(choose_owner(chain({kPod, kRevision, kDeployment}, Ending::Refused),
                         {chain({kRevision, kDeployment}, Ending::Refused)}),
            kDeployment);
}

TEST(Drift, IsADifferenceInOurOwnFields) {
  const Json wanted = Json::parse(R"({"metadata": {"labels": {"a": "1", "flag": ""}},
      "spec": {"selector": {"app": "op"}, "publishNotReadyAddresses": false,
               "ports": [{"name": "m", "port": 1}], "endpoints": [{"port": "m"}]}})");
  Json live = wanted;
  live.set({"metadata", "labels", "theirs"}, "x").set({"spec", "clusterIP"}, "127.96.0.9");
  live.edit("spec").erase("publishNotReadyAddresses");
  live.set({"spec", "ports"}, Json::parse(R"([{"port": 2}, {"name": "m", "port": 1, "x": 1}])"));
  live.set({"spec", "endpoints"}, Json::parse(R"([{"port": "m", "defaulted": true}])"));
  EXPECT_EQ(fields_of(live, wanted), wanted);

  const auto drifts = [&](std::initializer_list<std::string_view> path, Json value) {
    return fields_of(Json(live).set(path, std::move(value)), wanted) != wanted;
  };
  EXPECT_TRUE(drifts({"spec", "selector", "more"}, "x"));
  EXPECT_TRUE(drifts({"spec", "publishNotReadyAddresses"}, true));
  EXPECT_TRUE(drifts({"spec", "ports"}, Json::parse(R"([{"name": "m", "port": 2}])")));
  EXPECT_TRUE(drifts({"spec", "endpoints"}, Json::array()));
  EXPECT_TRUE(drifts({"metadata", "labels"}, {{"a", "1"}}));
}

TEST(RepairBackoff, RepairsOfOneChangeSlowDownUntilOneLasts) {
  using std::chrono::seconds;
  RepairBackoff repairs;
  RepairBackoff::Clock::time_point now(std::chrono::hours(1));
  const auto pause_before_repair = [&] {
    int waited = 0;
    for (; !repairs.may_repair(7, now); ++waited) now += seconds(1);
    repairs.wrote(now);
    return waited;
  };
  repairs.wrote(now);
  std::vector<int> pauses(12);
  for (int& pause : pauses) pause = pause_before_repair();
  EXPECT_THAT(pauses, ::testing::ElementsAre(0, 0, 0, 0, 10, 20, 40, 80, 160, 320, 320, 320));
  now += std::chrono::minutes(5);
  EXPECT_EQ(pause_before_repair(), 0);
  EXPECT_EQ(pause_before_repair(), 0);
}

}  // namespace
}  // namespace rootward::managed
