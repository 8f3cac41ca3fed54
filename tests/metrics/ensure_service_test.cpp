// Single passes over the metrics Service, on the real cluster.
#include <future>

#include "rootward/metrics/service.hpp"
#include "rootward/ownerref/walk.hpp"
#include "tests/metrics/service_fixture.hpp"

namespace rootward::testing {
namespace {

using metrics::ServiceOptions;
using metrics::ServiceResult;
using metrics::SyncState;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class EnsureService : public ServiceFixture {
 protected:
  void deploy(const Json& workload = deployment("op")) {
    root = apply(workload);
    own_pod = ready_pods("app=op").front();
  }

  ServiceResult ensure_as(const Client& who, const ServiceOptions& options = {}) const {
    return metrics::ensure_service(who, ownerref::walk(who, own_pod), options);
  }

  ServiceResult ensure(const ServiceOptions& options = {}) const {
    return ensure_as(client, options);
  }

  Object root;
  Object own_pod;
};

TEST_F(EnsureService, MakesItWithLeastPrivilegeAndThenWritesNothing) {
  deploy();
  const Client op = grant({kReadPods, kReadRevisions, kReadDeployments, kKeepService}).client();
  const ServiceResult result = ensure_as(op, {.port = 9000});
  EXPECT_TRUE(result.in_sync());
  EXPECT_THAT(result.problems(), IsEmpty());
  EXPECT_EQ(result.monitor_state(), SyncState::Skipped);
  EXPECT_EQ(result.key(), key("op-metrics"));

  const Object made = service();
  EXPECT_EQ(made["metadata"]["ownerReferences"], owned_by({}, root)["metadata"]["ownerReferences"]);
  EXPECT_EQ(made["spec"]["selector"], (Json{{"app", "op"}}));
  EXPECT_EQ(made["spec"]["ports"][0]["targetPort"], 9000);
  const long before = writes();
  EXPECT_GT(before, 0);
  EXPECT_TRUE(ensure_as(op, {.port = 9000}).in_sync());
  EXPECT_EQ(writes(), before);
}

TEST_F(EnsureService, ReplicasThatStartTogetherAllSucceed) {
  deploy();
  std::vector<std::future<ServiceResult>> replicas(6);
  for (auto& replica : replicas) replica = std::async(std::launch::async, [&] { return ensure(); });
  for (auto& replica : replicas) EXPECT_THAT(replica.get().problems(), IsEmpty());
  EXPECT_EQ(owner_of(service()), "Deployment/op");
  EXPECT_EQ(service()["metadata"]["managedFields"].size(), 1U);
}

TEST_F(EnsureService, APortsNameMayBeTooLongForANamedTarget) {
  deploy();
  const std::string name(63, 'p');
  EXPECT_TRUE(ensure({.extra_ports = {{name, 9090}}}).in_sync());
  EXPECT_THAT(ports(), HasSubstr(name + ":9090"));
}

TEST_F(EnsureService, KeepsWhatOthersAddAndDropsWhatWeNoLongerWant) {
  deploy();
  ensure({.extra_ports = {{"app", 9090}}, .labels = {{"team", "a"}}});
  const Object first = service();
  patch_service(R"({"metadata": {"labels": {"theirs": "x"}, "annotations": {"note": "x"}},
                    "spec": {"ports": [{"name": "debug", "port": 6060},
                                       {"port": 9090, "appProtocol": "http"}]}})",
                PatchType::Strategic);
  EXPECT_THAT(ensure({.port = 8443, .secure = true}).problems(), IsEmpty());
  EXPECT_EQ(ports(), "debug:6060 https:8443");
  const Object second = service();
  EXPECT_EQ(second.label("team"), std::nullopt);
  EXPECT_EQ(second.label("theirs"), "x");
  EXPECT_EQ(second.annotation("note"), "x");
  EXPECT_EQ(second["spec"]["clusterIP"], first["spec"]["clusterIP"]);
}

TEST_F(EnsureService, ReportsAForeignPortInTheWay) {
  deploy();
  ensure();
  patch_service(R"({"spec": {"ports": [{"name": "debug", "port": 6060}]}})", PatchType::Strategic);
  const ServiceResult clash = ensure({.extra_ports = {{"debug", 7070}}});
  EXPECT_EQ(clash.state(), SyncState::Failed);
  EXPECT_THAT(clash.problems(), ElementsAre(HasSubstr("Duplicate value")));
  EXPECT_EQ(ports(), "debug:6060 http-metrics:8383");
}

TEST_F(EnsureService, ReplacesAControllerThatAnotherManagerWrote) {
  deploy();
  const Object revision = list(kinds::kReplicaSet).front();
  const Object before = install_service(marks, &revision);
  EXPECT_THAT(ensure().problems(), IsEmpty());
  EXPECT_EQ(owner_of(service()), "Deployment/op");
  EXPECT_EQ(service().uid(), before.uid());
  EXPECT_EQ(ports(), "http-metrics:8383");
}

TEST_F(EnsureService, WithoutDeleteKeepsTheOldOwnerAsItIsWritten) {
  deploy();
  const Object revision = list(kinds::kReplicaSet).front();
  install_service(marks, &revision);
  patch_service(R"([{"op": "add", "path": "/metadata/ownerReferences/0/blockOwnerDeletion",
                     "value": true}])",
                PatchType::Json);
  const Json references = service()["metadata"]["ownerReferences"];
  const ServiceResult result = ensure_as(
      grant({kReadPods, kReadRevisions, kReadDeployments, kKeepServiceButNotDelete}).client());
  EXPECT_THAT(result.problems(), ElementsAre(HasSubstr(R"(verbs: ["delete"])")));
  EXPECT_EQ(service()["metadata"]["ownerReferences"], references);
  EXPECT_EQ(ports(), "http-metrics:8383");
}

TEST_F(EnsureService, LeavesAnotherOperatorsAloneUnlessToldToAdopt) {
  deploy();
  const Object rival = apply(deployment("rival", {.replicas = 0}));
  const Object before = install_service(marks, &rival);
  const ServiceResult result = ensure();
  EXPECT_EQ(result.state(), SyncState::Foreign);
  EXPECT_THAT(result.problems(), ElementsAre(HasSubstr("controlled by Deployment/rival")));
  EXPECT_EQ(service(), before);
  EXPECT_TRUE(ensure({.adopt = true}).in_sync());
  EXPECT_EQ(owner_of(service()), "Deployment/op");
}

TEST_F(EnsureService, ARefusedReadDisplacesNeitherOwnerNorSelector) {
  Json workload = deployment("op");
  deploy(workload.set({"spec", "template", "metadata", "labels", "team"}, "a"));
  ensure();
  const Object before = service();
  const ServiceResult result = ensure_as(grant({kReadPods, kKeepService}).client());
  EXPECT_TRUE(result.in_sync());
  EXPECT_THAT(result.problems(), ElementsAre(HasSubstr("replicasets")));
  EXPECT_EQ(service(), before);
}

TEST_F(EnsureService, FollowsTheStopKindBothWays) {
  cluster.apply_object(crd(kStack));
  deploy(owned_by(deployment("op"), apply(named(kStack, "prod"))));
  ensure();
  EXPECT_EQ(owner_of(service()), "Stack/prod");
  ensure({.stop_at_kind = "deploy"});
  EXPECT_EQ(owner_of(service()), "Deployment/op");
  metrics::ensure_service(client, ownerref::walk(client, own_pod, {.stop_at_kind = "Deployment"}));
  EXPECT_EQ(owner_of(service()), "Deployment/op");
  ensure();
  EXPECT_EQ(owner_of(service()), "Stack/prod");
}

TEST_F(EnsureService, NeverWritesAnOwnerThatIsGoingOrCached) {
  deploy();
  const auto cached = ownerref::walk(client, own_pod);
  const auto hold = [&](const Json& finalizers) {
    client.patch(kinds::kDeployment, key("op"), {{"metadata", {{"finalizers", finalizers}}}});
  };
  hold(Json::array({"example.com/hold"}));
  client.remove(kinds::kDeployment, key("op"), {.propagation = Propagation::Orphan});
  ASSERT_EVENTUALLY(!list(kinds::kReplicaSet).front().controller());
  hold(nullptr);
  EXPECT_TRUE(metrics::ensure_service(client, cached).in_sync());
  EXPECT_EQ(service().controller(), own_pod.controller());

  const std::string revision = own_pod.controller()->name;
  client.patch(kinds::kReplicaSet, key(revision),
               {{"metadata", {{"finalizers", Json::array({"example.com/hold"})}}}});
  client.remove(kinds::kReplicaSet, key(revision));
  client.remove(kinds::kService, key("op-metrics"));
  EXPECT_EQ(metrics::ensure_service(client, cached).state(), SyncState::OwnerGoing);
  EXPECT_FALSE(exists(kinds::kService, "op-metrics"));
  client.patch(kinds::kReplicaSet, key(revision), {{"metadata", {{"finalizers", nullptr}}}});
}

TEST_F(EnsureService, StopsInATerminatingNamespace) {
  deploy();
  const Kind namespaces("v1", "Namespace");
  const auto chain = ownerref::walk(client, own_pod);
  const ServiceResult result = metrics::ensure_service(
      client, chain, {.edit_service = [&](Object&) {
        client.remove(namespaces, {"", ns});
        EXPECT_EVENTUALLY(detail::contains(
            kubectl({"create", "configmap", "probe", "--dry-run=server"}).err, "being terminated"));
      }});
  EXPECT_EQ(result.state(), SyncState::OwnerGoing);
  EXPECT_THAT(result.problems(), IsEmpty());
}

TEST_F(EnsureService, BelongsToAMirrorPodRatherThanItsNode) {
  own_pod = apply(owned_by(pod("op"), get(kinds::kNode, "node-1")));
  EXPECT_TRUE(ensure().in_sync());
  EXPECT_EQ(owner_of(service()), "Pod/op");
}

TEST_F(EnsureService, ABarePodThatMayNotLabelItselfUsesWhatItHas) {
  const Client op = grant({kReadPods, kKeepService}).client();
  own_pod = apply(pod("op").set({"metadata", "labels"}, {}));
  const ServiceResult unlabelled = ensure_as(op);
  EXPECT_EQ(unlabelled.state(), SyncState::Failed);
  EXPECT_THAT(unlabelled.problems(),
              ElementsAre(AllOf(HasSubstr("there can be no Service"), HasSubstr("patch"))));
  EXPECT_FALSE(exists(kinds::kService, "op-metrics"));

  own_pod = apply(pod("op"));
  EXPECT_THAT(ensure_as(op).problems(), ElementsAre(HasSubstr("other Pods may share")));
  EXPECT_EQ(service()["spec"]["selector"], (Json{{"app", "op"}}));
}

TEST_F(EnsureService, ApproximatesExpressionsAndListsPodsThatAreNotReady) {
  Json workload = deployment("op", {.image = images::kNeverReady});
  workload.set({"spec", "selector"}, Json::parse(R"({"matchExpressions":
      [{"key": "app", "operator": "In", "values": ["op", "former"]}]})"));
  apply(workload);
  ASSERT_EVENTUALLY(!list(kinds::kPod).empty());
  own_pod = list(kinds::kPod).front();
  EXPECT_THAT(ensure().problems(), ElementsAre(HasSubstr("matchExpressions")));
  EXPECT_EVENTUALLY_EQ(endpoints(), std::set{own_pod.name()});
}

TEST_F(EnsureService, WarnsWhenItsSelectorPicksAnotherWorkloadsPods) {
  deploy();
  const Client op =
      grant({{{""}, {"pods"}, {"get", "list"}}, kReadRevisions, kReadDeployments, kKeepService})
          .client();
  // The Pods of our own other revisions are no reason to.
  apply(deployment("op", {.image = images::kNeverReady}));
  ASSERT_EVENTUALLY_EQ(list(kinds::kPod, "app=op").size(), 2U);
  EXPECT_THAT(ensure_as(op).problems(), IsEmpty());

  Json worker = deployment("worker");
  const Json labels{{"app", "op"}, {"role", "worker"}};
  worker.set({"spec", "selector", "matchLabels"}, labels);
  apply(worker.set({"spec", "template", "metadata", "labels"}, labels));
  apply(pod("debug").set({"metadata", "labels"}, labels));
  ASSERT_EVENTUALLY_EQ(list(kinds::kPod, "app=op").size(), 4U);
  const ServiceResult result = ensure_as(op);
  EXPECT_TRUE(result.in_sync());
  EXPECT_THAT(result.problems(),
              ElementsAre(HasSubstr("(app=op) also picks the Pods of Deployment/worker and "
                                    "Pod/debug, which")));
}

TEST_F(EnsureService, CallbacksEditAllButOwnership) {
  deploy();
  cluster.apply_object(crd(kMonitor));
  const auto meddle = [](Object& object) {
    object.set("kind", "Secret").set("metadata", Json::parse(R"({"name": "other", "uid": "x",
        "annotations": {"note": "mine"}, "labels": {"rootward.io/name": "other"},
        "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "x", "uid": "x"}]})"));
  };
  const ServiceResult result = ensure({.extra_ports = {{"app", 9090}, {"grpc", 9091, false}},
                                       .secure = true,
                                       .edit_service = meddle,
                                       .edit_monitor = meddle});
  EXPECT_THAT(result.problems(), IsEmpty());
  EXPECT_EQ(result.monitor_state(), SyncState::InSync);
  const Object monitor = get(kMonitor, "op-metrics");
  for (const Object& object : {service(), monitor}) {
    EXPECT_EQ(object.annotation("note"), "mine");
    EXPECT_EQ(object.label("rootward.io/name"), "op");
    EXPECT_EQ(object["metadata"]["ownerReferences"].size(), 1U);
    EXPECT_EQ(owner_of(object), "Deployment/op");
  }
  EXPECT_EQ(monitor["spec"]["selector"]["matchLabels"], service()["metadata"]["labels"]);
  EXPECT_EQ(monitor["spec"]["endpoints"], Json::parse(R"([
      {"port": "https", "path": "/metrics", "scheme": "https",
       "bearerTokenFile": "/var/run/secrets/kubernetes.io/serviceaccount/token",
       "tlsConfig": {"insecureSkipVerify": true}},
      {"port": "app", "path": "/metrics"}])"));

  const Object before = service();
  EXPECT_THAT(ensure({.edit_service = [](Object&) { throw std::logic_error("oops"); }}).problems(),
              ElementsAre(HasSubstr("edits the Service failed: oops")));
  EXPECT_EQ(service(), before);
  const ServiceResult half = ensure({.edit_monitor = [](Object&) { throw 1; }});
  EXPECT_TRUE(half.in_sync());
  EXPECT_EQ(half.monitor_state(), SyncState::Failed);
  remove_monitor_kind();
}

TEST_F(EnsureService, RejectsBadArgumentsByName) {
  own_pod = apply(pod("op"));
  const std::vector<std::pair<ServiceOptions, std::string>> cases{
      {{.port = 0}, "number 0"},
      {{.extra_ports = {{"web", 65536}}}, "number 65536"},
      {{.extra_ports = {{"Web", 80}}}, "\"Web\" has a bad name"},
      {{.extra_ports = {{std::string(64, 'p'), 80}}}, "has a bad name"},
      {{.extra_ports = {{"http-metrics", 80}}}, "there twice"},
      {{.extra_ports = {{"web", 8383}}}, "repeats the number 8383"},
      {{.labels = {{"a b", "c"}}}, "\"a b\" has a bad key"},
      {{.labels = {{"rootward.io/name", "c"}}}, "marks the object as ours"},
      {{.monitor_labels = {{"a", "b,c"}}}, "ServiceMonitor's label \"a\" has the bad value"}};
  for (const auto& [options, cause] : cases) {
    const auto call = [&, &given = options] { ensure(given); };
    EXPECT_THAT(call, ::testing::ThrowsMessage<Error>(HasSubstr(cause)));
  }
  EXPECT_THROW(metrics::ensure_service(client, ownerref::walk(client, get(kinds::kNode, "node-1"))),
               Error);
}

}  // namespace
}  // namespace rootward::testing
