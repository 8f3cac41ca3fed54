// The general rules, for a kind that has none of its own.
#include "tests/rollout/one_object.hpp"

namespace rootward::rollout {
namespace {

using ::testing::HasSubstr;

TEST(AnyStatus, ReadsConditionsStatesAndCounters) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {status_with({{"Ready", "True"}, {"Degraded", "False", "NoErrors"}}), "Ready"},
      {status_with({{"Ready", "False", "SomethingElse"}}), "NotReady"},
      {status_with({{"Ready", "False", "InvalidSpec"}}), "ReportedFailure"},
      {status_with({{"Available", "True"}, {"Degraded", "True"}}), "ReportedFailure"},
      {status_with({{"Ready", "True"}, {"Reconciling", "True"}}), "NotReady"},
      {status_with({{"Available", "True"}, {"Progressing", "True", "NewSetAvailable"}}), "Ready"},
      {status_with({{"Ready", "True"}, {"Paused", "True"}}), "Suspended"},
      {status_with({{"Ready", "True"}, {"Paused", "False", "NotPaused"}}), "Ready"},
      {status_with({{"Accepted", "True"}}), "NotUnderstood"},
      {R"("status":{"phase":"Healthy"})", "Ready"},
      {R"("status":{"phase":"NotHealthy"})", "NotReady"},
      {R"("status":{"state":"FAILED"})", "ReportedFailure"},
      {R"("status":{"phase":"Running"})", "NotUnderstood"},
      {R"("status":{"phase":"Running","replicas":2,"readyReplicas":2})", "Ready"},
      {R"("spec":{"replicas":3},"status":{"ready":true,"readyReplicas":2})", "NotReady"},
      {R"("status":{"ready":true,"observedGeneration":1})", "NotObserved"},
      {R"("status":{"ready":true,"steps":[{"phase":"Pending"}]})", "NotReady"},
      {R"("status":{"ready":true,"history":[{"phase":"Failed"}]})", "Ready"},
      {status_with({{"Synced", "False", "ReconcileError", "invalid size"}}), "ReportedFailure"},
      {status_with({{"Scheduled", "True"}}), "NotUnderstood"},
      {R"("status":{"id":"a","conditions":[]})", "NotReady"},
      {R"("status":{"revision":0})", "NotObserved"},
      {R"("status":{"active":1,"succeeded":0})", "NotReady"},
      {R"("status":{"lastOperation":{"state":"Running"}})", "NotReady"},
      {R"("status":{"targets":[{"health":"Unhealthy"}]})", "ReportedFailure"},
      {status_with({{"Ready", "True"}, {"Healthy", "False"}}), "NotReady"},
      {R"("status":{"phase":"Active","podsReady":"1/2"})", "NotReady"},
      {R"("spec":{"suspend":true})", "Suspended"},
      {R"("status":{"parents":[{"conditions":[{"type":"Accepted","status":"True"}]}]})", "Ready"},
  };
  for (const auto& [text, reason] : cases) EXPECT_EQ(OneObject(text).reason(30), reason) << text;
  EXPECT_EQ(OneObject(status_with({{"Accepted", "True"}})).reason(0), "NotUnderstood");
}

TEST(AnyStatus, IsNotReadyOnAConditionThatPredatesTheLastSync) {
  const auto synced_at = [](const std::string& generation) {
    return OneObject(R"("status":{"conditions":[{"type":"Ready","status":"True"},
        {"type":"Synced","status":"True","observedGeneration":)" +
                     generation + "}]}")
        .reason();
  };
  EXPECT_EQ(synced_at("1"), "NotObserved");
  EXPECT_EQ(synced_at("2"), "Ready");
}

TEST(AnyStatus, CountsInstancesAsReplicas) {
  EXPECT_EQ(
      OneObject(R"("spec":{"instances":3},"status":{"ready":true,"readyInstances":1})").message(),
      "1 of 3 replicas are ready");
}

TEST(AnyStatus, WaitsForAnAnswerFromEachParent) {
  const auto route_to = [](const std::string& parents) {
    return OneObject(R"("spec":{"parentRefs":[)" + parents + R"(]},"status":{"parents":[
        {"parentRef":{"name":"edge"},"conditions":[{"type":"Accepted","status":"True"}]}]})");
  };
  EXPECT_EQ(route_to(R"({"name":"edge","port":80},{"name":"edge","port":443})").reason(), "Ready");
  const OneObject misspelt = route_to(R"({"name":"edge"},{"name":"typo"})");
  EXPECT_EQ(misspelt.reason(), "NotReady");
  EXPECT_THAT(misspelt.message(), HasSubstr("its parent typo"));
}

TEST(AnyStatus, FailsWithAPartThatWasTurnedDown) {
  const auto listener_lacks = [](const std::string& type) {
    return OneObject(R"("status":{"conditions":[{"type":"Programmed","status":"True"}],
        "listeners":[{"name":"https","conditions":[{"status":"False","type":")" +
                     type + R"("}]}]})");
  };
  EXPECT_EQ(listener_lacks("Conflicted").reason(), "Ready");
  EXPECT_EQ(listener_lacks("ResolvedRefs").reason(120), "ReportedFailure");
  EXPECT_THAT(listener_lacks("ResolvedRefs").message(), HasSubstr("for https"));
}

TEST(AnyStatus, QuotesItsController) {
  EXPECT_EQ(OneObject(status_with({{"Ready", "False", "Provisioning", "no\nvolumes."}})).message(),
            "it is not Ready (Provisioning): no volumes");
}

TEST(AnyStatus, GivesAGraceOnlyToAFailureThatMayPass) {
  const OneObject passing(
      status_with({{"Ready", "False", "ReconcileError", "the request timed out"}}));
  EXPECT_EQ(passing.reason(119), "Retrying");
  EXPECT_EQ(passing.reason(120), "ReportedFailure");
  const Verdict terminal = OneObject(status_with({{"Stalled", "True", "Timeout"}})).verdict();
  EXPECT_EQ(terminal.phase(), Phase::Failed);
  EXPECT_FALSE(terminal.retried());
}

TEST(AnyStatus, GivesAFlagThatIsSafeToPaste) {
  EXPECT_THAT(OneObject(R"("status":{"phase":"Running"})").message(),
              HasSubstr("--ready-when 'widget.example.com:jsonpath={.status.phase}=Running'"));
  EXPECT_THAT(OneObject(R"("status":{"phase":"a'; b"})").message(),
              ::testing::EndsWith("'widget.example.com:jsonpath={.status.phase}'"));
}

TEST(AnyStatus, ReadsNodesVolumesAndReplicationControllers) {
  const Kind node("v1", "Node");
  SnapshotOptions options{.kinds = {node}};
  Snapshot snapshot(options);
  snapshot.add(OneObject(status_with({{"DiskPressure", "False"}, {"Ready", "True"}}), node).object);
  EXPECT_EQ(snapshot.assess(node, {"", "x"}, Time()).reason(), Reason::Ready);
  EXPECT_EQ(OneObject(R"("status":{"phase":"Bound"})", {"v1", "PersistentVolume"}).reason(),
            "Ready");
  EXPECT_EQ(OneObject(R"("spec":{"replicas":2},"status":{"replicas":2,"fullyLabeledReplicas":2})",
                      {"v1", "ReplicationController"})
                .reason(),
            "NotReady");
}

TEST(AnyStatus, TheDefinitionSaysWhetherToWaitForAStatus) {
  const auto reason_under = [](const std::string& version) {
    OneObject definition(
        R"("spec":{"group":"example.com","names":{"kind":"Widget"},"versions":[{"name":"v1")" +
            version + "}]}",
        {"apiextensions.k8s.io/v1", "CustomResourceDefinition"});
    definition.object.set({"metadata", "uid"}, "d");
    return OneObject("").beside(definition.object).reason(60);
  };
  EXPECT_EQ(reason_under(""), "Exists");
  EXPECT_EQ(reason_under(R"(,"subresources":{"status":{}})"), "NotUnderstood");
  EXPECT_EQ(reason_under(R"(,"additionalPrinterColumns":[{"jsonPath":".status.a"}])"),
            "NotObserved");
  EXPECT_EQ(
      reason_under(R"(,"schema":{"openAPIV3Schema":{"properties":{"status":{"type":"object"}}}})"),
      "Exists");
}

TEST(AnyStatus, AStatusThatNamesNoGenerationGetsTimeToFollowTheSpec) {
  const auto written = [](const std::string& status, int spec_at, int status_at) {
    const auto entry = [](const char* field, int at) {
      const Time time = *parse_time(OneObject::kCreated) + std::chrono::seconds(at);
      return Json{{"time", format_time(time)}, {"fieldsV1", {{field, Json()}}}};
    };
    OneObject one(status);
    one.object.set({"metadata", "managedFields"},
                   Json::array({entry("f:spec", spec_at), entry("f:status", status_at),
                                entry("f:metadata", 101)}));
    return one;
  };
  const std::string ready = status_with({{"Ready", "True"}});
  EXPECT_EQ(written(ready, 100, 50).reason(114), "NotObserved");
  EXPECT_EQ(written(ready, 100, 50).reason(115), "Ready");
  EXPECT_EQ(written(ready, 100, 100).reason(102), "NotObserved");
  EXPECT_EQ(written(ready, 100, 101).reason(102), "Ready");
  EXPECT_EQ(written(ready, 3600, 50).reason(102), "Ready");  // our clock is behind
  EXPECT_EQ(
      written(ready, 100, 50).annotate("rootward.io/ready-when", "condition=Ready").reason(102),
      "NotObserved");
  EXPECT_EQ(written(status_with({{"Stalled", "True"}}), 100, 50).reason(102), "NotObserved");
  EXPECT_EQ(written(status_with({{"Ready", "False"}}), 100, 50).reason(102), "NotReady");

  OneObject both = written(ready, 50, 100);
  both.object.edit("metadata").edit("managedFields").edit(1).set({"fieldsV1", "f:spec"}, Json());
  EXPECT_EQ(both.reason(102), "Ready");
  OneObject first = written(ready, 100, 100);
  first.object.set({"metadata", "generation"}, 1);
  EXPECT_EQ(first.reason(102), "Ready");
  for (const char* current :
       {R"("status":{"observedGeneration":2,"ready":true})",
        R"("status":{"conditions":[{"type":"Ready","status":"True","observedGeneration":2}]})"}) {
    EXPECT_EQ(written(current, 100, 100).reason(102), "Ready");
  }
}

TEST(AnyStatus, TakesAFieldOfAnyType) {
  std::vector<Kind> kinds{{"example.com/v1", "Widget"}};
  for (const Kind& kind : other_built_in_kinds()) {
    if (!is_judged_by_pods(kind)) kinds.push_back(kind);
  }
  for (const Kind& kind : kinds) {
    for (const Json& odd : {Json(-1), Json(1e300), Json(true), Json(std::string(9000, 'A')),
                            Json::array({Json(1), Json(nullptr)}), Json({{"type", 1}})}) {
      OneObject one("", kind);
      one.object.set("spec", odd).set("status", odd);
      EXPECT_LT(one.message().size(), 600U);
      one.object.erase("status");
      for (const char* key : {"conditions", "phase", "replicas", "readyReplicas", "error", "active",
                              "observedGeneration", "loadBalancer", "lastScheduleTime"}) {
        one.object.set({"status", key}, odd);
      }
      EXPECT_LT(one.message().size(), 600U);
    }
  }
}

}  // namespace
}  // namespace rootward::rollout
