// The built-in kinds that are judged by their status and Events.
#include "tests/rollout/one_object.hpp"

namespace rootward::rollout {
namespace {

using ::testing::HasSubstr;

TEST(BuiltInKinds, ACronJobIsCompleteWhateverItsLastRunDid) {
  const OneObject one(R"("status":{"lastScheduleTime":"2025-01-01T00:00:00Z"})",
                      {"batch/v1", "CronJob"});
  EXPECT_EQ(one.reason(), "Exists");
  EXPECT_THAT(one.message(), HasSubstr("its last run failed"));
}

TEST(BuiltInKinds, AClaimIsJudgedWithItsEvents) {
  const auto claim = [](const std::string& phase) {
    return OneObject(R"("status":{"phase":")" + phase + '"' + "}", {"v1", "PersistentVolumeClaim"});
  };
  EXPECT_EQ(claim("Bound").event("Warning", "ProvisioningFailed", "no").reason(900), "Ready");
  EXPECT_EQ(claim("Lost").reason(), "ReportedFailure");
  OneObject waiting = claim("Pending");
  EXPECT_EQ(waiting.reason(), "NotReady");
  EXPECT_EQ(waiting.event("Normal", "WaitForFirstConsumer", "").reason(), "WaitingForConsumer");
  EXPECT_EQ(waiting.annotate("volume.kubernetes.io/selected-node", "n").reason(), "NotReady");
  OneObject classless = claim("Pending");
  classless.event("Warning", "ProvisioningFailed", R"(storageclass.storage.k8s.io "a" not found)");
  EXPECT_EQ(classless.reason(59), "Retrying");
  EXPECT_EQ(classless.reason(60), "ReportedFailure");
  EXPECT_EQ(classless.annotate("rootward.io/failed-when", "condition=A").reason(60), "NotReady");
}

TEST(BuiltInKinds, ALoadBalancerAndAnIngressNeedAnAddress) {
  EXPECT_EQ(OneObject("", {"v1", "Service"}).reason(), "Exists");
  OneObject service(R"("spec":{"type":"LoadBalancer"})", {"v1", "Service"});
  OneObject ingress("", {"networking.k8s.io/v1", "Ingress"});
  EXPECT_EQ(service.reason(), "NotReady");
  EXPECT_EQ(ingress.reason(), "NotReady");
  EXPECT_EQ(service.event("Warning", "SyncLoadBalancerFailed", "quota").reason(), "Retrying");
  EXPECT_EQ(service.reason(180), "ReportedFailure");
  for (OneObject* one : {&service, &ingress}) {
    one->object.set({"status", "loadBalancer", "ingress"}, Json::parse(R"([{"ip":"192.0.2.1"}])"));
    EXPECT_EQ(one->message(), "it has the address 192.0.2.1");
  }
}

TEST(BuiltInKinds, AnAutoscalerFailsOnlyForWhatWaitingWillNotMend) {
  const auto reason = [](const std::vector<std::string>& condition) {
    return OneObject(status_with({condition}), {"autoscaling/v2", "HorizontalPodAutoscaler"})
        .reason(120);
  };
  EXPECT_EQ(reason({"AbleToScale", "False", "FailedGetScale"}), "ReportedFailure");
  EXPECT_EQ(reason({"ScalingActive", "False", "InvalidSelector"}), "ReportedFailure");
  EXPECT_EQ(reason({"ScalingActive", "False", "", "missing request for cpu"}), "ReportedFailure");
  EXPECT_EQ(reason({"ScalingActive", "False", "FailedGetResourceMetric", "no metrics"}), "Ready");
  OneObject old("", {"autoscaling/v1", "HorizontalPodAutoscaler"});
  EXPECT_EQ(old.reason(), "NotObserved");
  old.annotate("autoscaling.alpha.kubernetes.io/conditions",
               R"([{"type":"AbleToScale","status":"True"}])");
  EXPECT_EQ(old.reason(), "Ready");
}

TEST(BuiltInKinds, ABudgetNeedsNoMorePodsThanThereAre) {
  OneObject one(R"("status":{"observedGeneration":2,"expectedPods":2,"desiredHealthy":3})",
                {"policy/v1", "PodDisruptionBudget"});
  EXPECT_EQ(one.reason(), "NotReady");
  one.object.set({"status", "currentHealthy"}, 2);
  EXPECT_EQ(one.reason(), "Ready");
}

TEST(BuiltInKinds, DefinitionsApiServicesAndNamespaces) {
  const Kind definition("apiextensions.k8s.io/v1", "CustomResourceDefinition");
  EXPECT_EQ(OneObject(status_with({{"Established", "True"}}), definition).reason(), "Ready");
  EXPECT_EQ(OneObject(status_with({{"NamesAccepted", "False"}}), definition).reason(),
            "ReportedFailure");
  EXPECT_EQ(OneObject(status_with({{"Available", "False", "FailedDiscoveryCheck"}}),
                      {"apiregistration.k8s.io/v1", "APIService"})
                .reason(),
            "NotReady");
  EXPECT_EQ(OneObject(R"("status":{"phase":"Active"})", {"v1", "Namespace"}).reason(), "Exists");
}

}  // namespace
}  // namespace rootward::rollout
