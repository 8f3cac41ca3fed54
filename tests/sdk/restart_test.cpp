// What a restart sends for children that are as it left them, that drifted, or that have no stamp.
#include "tests/sdk/restart_fixture.hpp"

namespace rootward::testing::restart {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

bool has_stamp(const Object& child) {
  return child["metadata"].dump().find("rootward.io/applied-") != std::string::npos;
}

TEST_F(Restart, SendsNothingForChildrenThatTheServerRespeltOrFilledIn) {
  const Json claims = yaml(R"(
volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}})");
  const Json container = yaml("{resources: {limits: {cpu: 0.5}}, volumeMounts: [], args: []}");
  const std::vector<Json> children{
      config("c"), dns("dns"), deployment("d", {.replicas = 0, .container = container}),
      stateful_set("s", {.replicas = 0, .spec = claims}),
      named(kGadget, "g").set("spec", yaml("{a: {b: [1, 2]}, empty: {}}"))};
  EXPECT_EQ(run(children).writes, 5);
  annotate(kConfigMap, "c", "not ours");
  const Pass again = run(children);
  EXPECT_EQ(again.writes, 0);
  EXPECT_THAT(again.changed, IsEmpty());
}

TEST_F(Restart, RepairsEachSortOfDriftAndThenRestsAgain) {
  const Json gadget = named(kGadget, "g").set("spec", yaml("{a: {b: 1}}"));
  const std::vector<Json> children{config("edited"),
                                   config("emptied"),
                                   config("wiped"),
                                   config("deleted"),
                                   config("untouched"),
                                   web("scaled"),
                                   web("item"),
                                   dns("port"),
                                   config("label").set({"metadata", "labels", "a"}, "b"),
                                   gadget,
                                   named(kRole, "role").set("rules", Json::array()),
                                   config("unblocked")};
  run(children);
  client.patch(kConfigMap, key("edited"), {{"data", {{"text", "drift"}}}});
  client.patch(kConfigMap, key("emptied"), {{"data", nullptr}});
  client.patch(kConfigMap, key("wiped"), yaml("{metadata: {managedFields: [{}]}, data: null}"));
  client.remove(kConfigMap, key("deleted"));
  client.patch(kDeployment, key("scaled"), {{"spec", {{"replicas", 1}}}}, {.subresource = "scale"});
  edit(kDeployment, "item",
       R"([{"op": "remove", "path": "/spec/template/spec/containers/0/env/0"}])");
  edit(kService, "port", R"([{"op": "remove", "path": "/spec/ports/0"}])");
  edit(kConfigMap, "label", R"([{"op": "remove", "path": "/metadata/labels/a"}])");
  edit(kGadget, "g", R"([{"op": "remove", "path": "/spec/a/b"}])");
  client.patch(kRole, key("role"),
               yaml("rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"));
  edit(kConfigMap, "unblocked",
       R"([{"op": "remove", "path": "/metadata/ownerReferences/0/blockOwnerDeletion"}])");

  EXPECT_THAT(run(children).changed,
              UnorderedElementsAre("edited", "emptied", "wiped", "deleted", "scaled", "item",
                                   "port", "label", "g", "role", "unblocked"));
  EXPECT_EQ(get(kConfigMap, "edited")["data"]["text"], "wanted");
  EXPECT_EQ(get(kDeployment, "scaled")["spec"]["replicas"], 0);
  EXPECT_EQ(get(kService, "port")["spec"]["ports"].size(), 2U);
  EXPECT_EQ(get(kGadget, "g")["spec"], gadget["spec"]);
  EXPECT_TRUE(get(kRole, "role")["rules"].empty());
  EXPECT_EQ(run(children).writes, 0);
}

TEST_F(Restart, PutsAListBackInOrder) {
  run({web("d")});
  const Json wanted = get(kDeployment, "d")["spec"];
  edit(kDeployment, "d", R"([{"op": "move", "from": "/spec/template/spec/containers/0/env/0",
                              "path": "/spec/template/spec/containers/0/env/-"}])");
  ASSERT_NE(get(kDeployment, "d")["spec"], wanted);
  run({web("d")});
  EXPECT_EQ(get(kDeployment, "d")["spec"], wanted);
  EXPECT_EQ(run({web("d")}).writes, 0);
}

TEST_F(Restart, PutsAListBackInOrderInAKindWithNoGeneration) {
  const Json account = named(kAccount, "a").set("secrets", yaml("[{name: b}, {name: a}]"));
  const std::vector<Json> children{dns("swapped"), dns("extended"), account};
  run(children);
  const Json wanted = get(kService, "swapped")["spec"];
  edit(kService, "swapped",
       R"([{"op": "move", "from": "/spec/ports/0", "path": "/spec/ports/-"}])");
  edit(kService, "extended",
       R"([{"op": "add", "path": "/spec/ports/1", "value": {"name": "theirs", "port": 9}}])");
  edit(kAccount, "a", R"([{"op": "move", "from": "/secrets/0", "path": "/secrets/-"}])");
  const Pass repair = run(children);
  EXPECT_THAT(repair.changed, ElementsAre("swapped", "a"));
  EXPECT_EQ(repair.writes, 2);
  EXPECT_EQ(get(kService, "swapped")["spec"], wanted);
  EXPECT_EQ(get(kAccount, "a")["secrets"], account["secrets"]);
  EXPECT_EQ(run(children).writes, 0);
}

TEST_F(Restart, TellsAPortWithNoProtocolFromAnotherOfItsNumber) {
  const Json service = named(kService, "s").set("spec", yaml(R"(
ports: [{name: udp, port: 53, protocol: UDP}, {name: tcp, port: 53, targetPort: 5353}])"));
  run({service});
  EXPECT_EQ(run({service}).writes, 0);
}

TEST_F(Restart, ARepairOfMetadataHidesNoLaterChange) {
  const Json labelled = web("d").set({"metadata", "labels", "a"}, "b");
  run({labelled});
  const Json wanted = get(kDeployment, "d")["spec"];
  edit(kDeployment, "d", R"([{"op": "remove", "path": "/metadata/labels/a"}])");
  EXPECT_THAT(run({labelled}).changed, ElementsAre("d"));
  EXPECT_EQ(run({labelled}).writes, 0);
  edit(kDeployment, "d", R"([{"op": "move", "from": "/spec/template/spec/containers/0/env/0",
                              "path": "/spec/template/spec/containers/0/env/-"}])");
  run({labelled});
  EXPECT_EQ(get(kDeployment, "d")["spec"], wanted);
}

TEST_F(Restart, AppliesANewManifestButNotTheSameOneInAnotherOrder) {
  run({named(kConfigMap, "c").set("data", {{"a", "1"}, {"b", "2"}})});
  EXPECT_EQ(run({named(kConfigMap, "c").set("data", {{"b", "2"}, {"a", "1"}})}).writes, 0);
  const Json swapped = named(kConfigMap, "c").set("data", {{"a", "2"}, {"b", "1"}});
  EXPECT_EQ(run({swapped}).writes, 1);
  EXPECT_EQ(get(kConfigMap, "c")["data"], swapped["data"]);
  EXPECT_EQ(run({swapped}).writes, 0);
}

TEST_F(Restart, StampsOlderChildrenOnlyWhereThatCanRestartNothing) {
  std::vector<Json> children{web("d"), dns("dns"), config("c"), named(kGadget, "g")};
  for (const Json& child : children) {
    Json owned = owned_by(child, owner);
    owned.edit("metadata").edit("ownerReferences").edit(0).set("blockOwnerDeletion", true);
    apply_as_the_operator(owned);
  }
  // So that its controller's writes are not taken for ours.
  ASSERT_EVENTUALLY(get(kDeployment, "d").condition("Progressing")["reason"] ==
                    "NewReplicaSetAvailable");
  const Object map = get(kConfigMap, "c");
  EXPECT_THAT(run(children).changed, IsEmpty());
  EXPECT_EQ(get(kDeployment, "d").generation(), 1);
  EXPECT_EQ(get(kConfigMap, "c").resource_version(), map.resource_version());
  EXPECT_FALSE(has_stamp(get(kGadget, "g")));
  EXPECT_EQ(run(children).writes, 2);

  children[2] = config("c", "new");
  children[3].set({"spec", "a"}, 1);
  EXPECT_THAT(run(children).changed, ElementsAre("c", "g"));
  EXPECT_EQ(run(children).writes, 0);
}

TEST_F(Restart, LeavesNoDigestOnASecretAndStillRepairsIt) {
  const Json secret = named(kSecret, "s").set({"stringData", "password"}, "guessable");
  run({secret});
  EXPECT_FALSE(has_stamp(get(kSecret, "s")));
  client.patch(kSecret, key("s"), {{"data", nullptr}});
  run({secret});
  EXPECT_EQ(secret_value(get(kSecret, "s"), "password"), "guessable");
}

TEST_F(Restart, APolicyAgainstAnnotationsStopsNoApply) {
  const Kind policy("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy");
  const Kind binding(policy.api_version(), "ValidatingAdmissionPolicyBinding");
  ASSERT_TRUE(client.find_resource(policy)) << "this test needs Kubernetes 1.30 or later";
  client.apply(named(policy, ns).set("spec", yaml(R"(
matchConstraints:
  resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: ['*'], resources: [configmaps]}]
validations: [{expression: '!has(object.metadata.annotations)'}])")));
  Json bound = {{"policyName", ns}, {"validationActions", Json::array({"Deny"})}};
  bound.set({"matchResources", "namespaceSelector", "matchLabels", "kubernetes.io/metadata.name"},
            ns);
  client.apply(named(binding, ns).set("spec", bound));
  const auto denies = [&] {
    try {
      client.apply(config("probe")
                       .set({"metadata", "namespace"}, ns)
                       .set({"metadata", "annotations", "a"}, "b"),
                   {.dry_run = true});
      return false;
    } catch (const Error& error) {
      return error.code() == ErrorCode::Denied;
    }
  };
  ASSERT_EVENTUALLY(denies());
  EXPECT_THAT(run({config("c")}).changed, ElementsAre("c"));
  EXPECT_THAT(run({config("c", "new")}).changed, ElementsAre("c"));
  EXPECT_EQ(get(kConfigMap, "c")["data"]["text"], "new");
  client.remove(binding, {"", ns});
}

TEST_F(Restart, AnEditGoesAheadOfTheFirstList) {
  constexpr int kListed = 20;
  for (int i = 0; i < kListed; ++i) widget("listed-" + std::to_string(i));
  Tally order;
  std::atomic<int> turn_of_edited = 0;
  const Running app = start([&](const Object& object, Context& context) {
    const int turn = order.add("turns");
    if (object.name() == "w") turn_of_edited = turn;
    if (turn > 1) return Next::on_change();
    // The watch delivers in order, so by the time that it has brought the marker, w has been woken.
    annotate(kWidget, "w", "edited");
    widget("marker");
    EXPECT_EVENTUALLY(context.cache().get(kWidget, key("marker")));
    return Next::on_change();
  });
  ASSERT_EVENTUALLY(order["turns"] >= kListed + 2);
  EXPECT_EQ(turn_of_edited, 2);
}

}  // namespace
}  // namespace rootward::testing::restart
