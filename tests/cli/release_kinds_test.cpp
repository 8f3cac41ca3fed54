// Jobs, Pods and the other built-in kinds, under their real controllers.
#include "tests/cli/release_fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;

Json failing_job(std::string_view name, std::string_view spec, const char* restart = "Never") {
  return job(name, {.image = images::kCrashing,
                    .pod_annotations = {{annotations::kExitCode, "42"},
                                        {annotations::kLog, "no such table\n"}},
                    .pod_spec = {{"restartPolicy", restart}},
                    .spec = Json::parse(spec)});
}

TEST_F(Release, AJobEndsAsItsControllerSays) {
  struct Case {
    Json job;
    std::string outcome;
    std::string text;
  };
  const std::vector<Case> cases{
      {job("done"), "Succeeded 0", "1 of 1 Pod succeeded"},
      {job("shards",
           {.image = images::kCompleting,
            .spec = {{"completionMode", "Indexed"}, {"completions", 2}, {"parallelism", 2}}}),
       "Succeeded 0", "2 of 2 Pods succeeded"},
      {job("held", {.spec = {{"suspend", true}}}), "Suspended 4", "spec.suspend"},
      {job("typo", {.image = images::kInvalid}), "InvalidImage 1", "InvalidImageName"},
      {failing_job("once", R"({"backoffLimit": 0})"), "JobFailed 1", "BackoffLimitExceeded"},
      {failing_job("again", R"({"backoffLimit": 2})", "OnFailure"), "JobFailed 1",
       "BackoffLimitExceeded"},
      {failing_job("policy", R"({"podFailurePolicy": {"rules": [{"action": "FailJob",
         "onExitCodes": {"operator": "In", "values": [42]}}]}})"),
       "JobFailed 1", "PodFailurePolicy"},
      {failing_job("index",
                   R"({"completionMode": "Indexed", "completions": 1, "backoffLimitPerIndex": 0})"),
       "JobFailed 1", "failed indexes: 0"}};
  std::vector<Process> watches;
  for (const Case& one : cases) {
    if (one.job["spec"]["suspend"].bool_or(false)) apply(one.job);
    watches.push_back(follow({one.job}));
    apply(one.job);
  }
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(outcome(watches[i]), Object(cases[i].job).name() + ":" + cases[i].outcome);
    EXPECT_THAT(watches[i].out(), HasSubstr(cases[i].text));
  }
  EXPECT_THAT(look({"job/once", "--log-lines=5"}).out,
              AllOf(HasSubstr("exit code 42"), HasSubstr("| no such table")));
}

TEST_F(Release, AJobThatIsDeletedOnceItEndsIsStillJudged) {
  Json good = job("good").set({"spec", "ttlSecondsAfterFinished"}, 0);
  const Json bad = failing_job("bad", R"({"backoffLimit": 0, "ttlSecondsAfterFinished": 0})");
  const Json web = deployment("web", {.image = images::kNeverReady});
  const Process passing = follow({good, web});
  const Process failing = follow({bad});
  apply_all({good, bad, web});
  EXPECT_EQ(outcome(failing), "bad:JobFailed 1");
  ASSERT_EVENTUALLY(list(kJob).empty());
  release("web");
  EXPECT_EQ(outcome(passing), "good:Succeeded web:RolledOut 0");

  EXPECT_EQ(outcome(follow({good, web})), "good:Succeeded web:RolledOut 0");
  EXPECT_EQ(outcome(follow({bad})), "bad:JobFailed 1");
  good.set({"metadata", "name"}, "never");
  EXPECT_EQ(outcome(follow({good}, {"--timeout=1s"})), "never:NotFound 3");
}

TEST_F(Release, AJobThatIsDeletedBeforeItEndsHasFailed) {
  const Json hook =
      annotated(job("hook", {.image = images::kHealthy}), "helm.sh/hook", "post-install");
  apply(hook);
  const Process process = follow({hook});
  ASSERT_TRUE(says(process, "Job " + ns + "/hook"));
  // This one has had only its first look, so the Job may be gone before its tracker lists it.
  const Process late = follow({hook});
  client.remove(kJob, key("hook"));
  EXPECT_EQ(outcome(process), "hook:Deleted 1");
  EXPECT_EQ(outcome(late), "hook:Deleted 1");
}

TEST_F(Release, AJobThatCannotPullFailsWithADeploymentAndOneThatRunsHasNoLimit) {
  // Each Pod's grace of a minute has its own start, so no instant may fall between their ends.
  const std::string within_grace = from_now(45s);
  const WorkloadOptions unpullable{.image = images::kUnpullable,
                                   .pod_annotations = {{annotations::kBackOff, "1h"}}};
  apply_all({job("pull", unpullable), job("long", {.image = images::kHealthy}),
             deployment("web", unpullable)});
  ASSERT_EVENTUALLY_EQ(reasons({"job/pull", "deploy/web", from_now(4min)}),
                       "pull:ImagePullFailed web:ImagePullFailed 1");
  for (const char* target : {"job/pull", "deploy/web"}) {
    EXPECT_EQ(look({target, within_grace}).exit_code, 4) << target;
    EXPECT_EQ(look({target, from_now(100s)}).exit_code, 1) << target;
  }
  ready_pods("app=long");
  EXPECT_EQ(reasons({"job/long", from_now(72h)}), "long:Running 4");
}

TEST_F(Release, JudgesANamedPodWhetherOrNotItHasAnOwner) {
  const auto once = [](const char* name, const char* image) {
    return pod(name, {.image = image, .pod_spec = {{"restartPolicy", "Never"}}});
  };
  const Manifests good{pod("server"), once("task", images::kCompleting)};
  const Process passing = follow(good);
  const Process failing = watch({"pod/broken"});
  const Process owned = watch({"pod/db-0", "sts/db"});
  apply_all(good);
  apply_all({once("broken", images::kCrashing), stateful_set("db")});
  EXPECT_EQ(outcome(passing), "server:RolledOut task:Succeeded 0");
  EXPECT_EQ(outcome(failing), "broken:PodFailed 1");
  EXPECT_EQ(outcome(owned), "db:RolledOut db-0:RolledOut 0");
  EXPECT_EQ(reasons({}), "db:RolledOut 0");
}

TEST_F(Release, FollowsClaimsAddressesBudgetsAndAutoscalers) {
  const auto claim = [](const char* name, const char* storage_class) {
    return with_spec({"v1", "PersistentVolumeClaim"}, name, R"({"accessModes": ["ReadWriteOnce"],
      "resources": {"requests": {"storage": "1Gi"}}})")
        .set({"spec", "storageClassName"}, storage_class);
  };
  const Kind ingress("networking.k8s.io/v1", "Ingress");
  apply(named({"storage.k8s.io/v1", "StorageClass"}, "lazy")
            .set("provisioner", "example.com/none")
            .set("volumeBindingMode", "WaitForFirstConsumer"));
  apply(with_spec({"v1", "PersistentVolume"}, "disk", R"({"accessModes": ["ReadWriteOnce"],
    "capacity": {"storage": "1Gi"}, "storageClassName": "static", "hostPath": {"path": "/none"}})"));
  ASSERT_EVENTUALLY_EQ(reasons({"pv/disk"}), "disk:Ready 0");
  const Manifests all{
      deployment("web"),
      with_spec({"autoscaling/v2", "HorizontalPodAutoscaler"}, "scaler", R"({"maxReplicas": 2,
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}})"),
      with_spec({"policy/v1", "PodDisruptionBudget"}, "budget",
                R"({"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}})"),
      with_spec(kinds::kService, "lb", R"({"type": "LoadBalancer", "ports": [{"port": 80}]})"),
      with_spec(ingress, "door",
                R"({"defaultBackend": {"service": {"name": "lb", "port": {"number": 80}}}})"),
      claim("bound", "static"),
      claim("later", "lazy")};
  const Process process = follow(all);
  apply_all(all);
  apply(claim("classless", "missing"));
  EXPECT_EQ(reasons({"svc/lb", "ing/door"}), "door:NotReady lb:NotReady 4");
  EXPECT_EVENTUALLY_EQ(reasons({"pvc/later"}), "later:WaitingForConsumer 0");
  EXPECT_EVENTUALLY_EQ(reasons({"pvc/classless", from_now(2min)}), "classless:ReportedFailure 1");

  const Object service = get(kinds::kService, "lb");
  apply(named(kinds::kEvent, "lb.1")
            .set("involvedObject", {{"kind", "Service"}, {"namespace", ns}, {"uid", service.uid()}})
            .set("type", "Warning")
            .set("reason", "SyncLoadBalancerFailed")
            .set("message", "no addresses left"));
  EXPECT_THAT(look({"svc/lb", from_now(4min)}).out,
              AllOf(HasSubstr("failed"), HasSubstr("no addresses left")));

  EXPECT_TRUE(says(process, "/later: complete"));
  EXPECT_THAT(process.err(), ::testing::Not(HasSubstr("0 of 0")));
  const Json address = Json::parse(R"({"loadBalancer": {"ingress": [{"hostname": "a.test"}]}})");
  set_status(kinds::kService, "lb", address);
  set_status(ingress, "door", address);
  EXPECT_EQ(outcome(process),
            "bound:Ready budget:Ready door:Ready later:WaitingForConsumer lb:Ready scaler:Ready "
            "web:RolledOut 0");
}

TEST_F(Release, AnApiServiceThatIsDownIsUnfinishedAndHidesNothingElse) {
  // Its Service does not exist, so the API server has nothing to dial.
  const Object down = apply(with_spec({"apiregistration.k8s.io/v1", "APIService"}, "v1.down.test",
                                      R"({"group": "down.test", "version": "v1",
    "groupPriorityMinimum": 1, "versionPriority": 1, "service": {"namespace": "no", "name": "no"}})"));
  apply(deployment("web"));
  EXPECT_TRUE(comes_to_show({"apiservice/v1.down.test"}, "ServiceNotFound"));
  EXPECT_EQ(reasons({"apiservices", "v1.down.test", "v1.apps"}),
            "v1.apps:Ready v1.down.test:NotReady 4");
  EXPECT_EQ(outcome(watch({})), "web:RolledOut 0");
  client.remove(down.kind(), down.key());
}

}  // namespace
}  // namespace rootward::testing
