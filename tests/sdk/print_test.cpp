// --print-manifests, with no cluster.
#include <gmock/gmock.h>

#include "rootward/base/strings.hpp"
#include "rootward/k8s/apps.hpp"
#include "rootward/typed.hpp"
#include "tests/sdk/versioned_kinds.hpp"

namespace rootward::printing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using Texts = std::vector<std::string>;

struct FleetSpec {
  Quantity memory{"1.5Gi"};
  IntOrString port = "http";

  static constexpr void fields(auto field) {
    field("memory", &FleetSpec::memory);
    field("port", &FleetSpec::port);
  }
  static CrdOptions crd() { return {.plural = "armadas", .cluster_scoped = true}; }
};
using Fleet = Resource<"example.com/v1", "Fleet", FleetSpec>;

const Kind kMap("v1", "ConfigMap");
const Kind kOctopus("sea.example.com/v1", "Octopus");

Next do_nothing(const Object&, Context&) {
  return Next::on_change();
}

Operator for_maps(ControllerOptions controller = {}, ManifestOptions manifests = {}) {
  Operator app({.name = "op", .manifests = std::move(manifests)});
  app.reconcile(kMap, do_nothing, std::move(controller));
  return app;
}

// The YAML, or the error.
std::string printed_text(Operator app, std::vector<const char*> flags = {}) {
  flags.insert(flags.begin(), {"op", "--print-manifests"});
  std::string error;
  ::testing::internal::CaptureStdout();
  try {
    if (app.parse_flags(static_cast<int>(flags.size()), flags.data())) app.run({});
  } catch (const Error& thrown) {
    error = thrown.what();
  }
  return ::testing::internal::GetCapturedStdout() + error;
}

struct Printed {
  explicit Printed(Operator app, std::vector<const char*> flags = {}) {
    for (const Json& document : parse_documents(printed_text(std::move(app), std::move(flags)))) {
      const Object object(document);
      objects.push_back(object.kind().name() + " " + object.key().text());
      deployment = object["spec"];
      if (object["kind"] == "CustomResourceDefinition") crd = object["spec"];
      const std::string place = object["kind"] == "ClusterRole" ? "*" : object.ns();
      for (const Json& rule : object["rules"].items()) {
        std::string line = place + ":" + rule["resources"][0].as_string();
        for (const Json& name : rule["resourceNames"].items()) line += "=" + name.as_string();
        for (const Json& verb : rule["verbs"].items()) line += " " + verb.as_string();
        rules.push_back(line);
      }
    }
  }
  const Json& container() const { return deployment["template"]["spec"]["containers"][0]; }

  Texts objects;
  Texts rules;
  Json deployment;
  Json crd;
};

TEST(Print, GivesANamespacedOperatorOnlyARoleInAnyNamespace) {
  const Printed printed(for_maps());
  EXPECT_THAT(printed.objects,
              ElementsAre("ServiceAccount op", "Role op", "RoleBinding op", "Deployment op"));
  EXPECT_THAT(printed.rules, ElementsAre(":configmaps get list watch", ":configmaps/status patch",
                                         ":events create patch"));
  EXPECT_EQ(printed.container()["image"], "localhost/op:dev");
  EXPECT_EQ(printed.deployment["strategy"]["type"], "Recreate");
}

TEST(Print, GivesChildrenElsewhereRolesInTheirNamespacesAndTheFinalizerItsPatch) {
  const auto printed = [](const Kind& kind, const Texts& namespaces) {
    return Printed(
        for_maps({.finalizer = {"example.com/children"},
                  .children = {{.kind = kind, .anywhere = true, .namespaces = namespaces}}}),
        {"-n", "ops"});
  };
  const std::string verbs = " create delete get list patch watch";
  const Printed listed = printed({"v1", "Secret"}, {"a", "b"});
  EXPECT_THAT(listed.rules,
              IsSupersetOf(Texts{"a:secrets" + verbs, "b:secrets" + verbs, "ops:secrets" + verbs,
                                 "ops:configmaps get list patch watch"}));
  EXPECT_THAT(listed.objects, Not(Contains(HasSubstr("ClusterRole"))));
  EXPECT_THAT(printed({"v1", "Secret"}, {}).rules, Contains("*:secrets" + verbs));
  EXPECT_THAT(printed({"v1", "Node"}, {"a"}).rules, Contains("*:nodes" + verbs));
}

TEST(Print, PutsEachRightWhereItIsNeeded) {
  const auto app = [] {
    return for_maps({.watches = {{.kind = {"v1", "Secret"}, .namespaces = {"vault"}},
                                 {.kind = {"v1", "Node"}}}},
                    {.permissions = {{.kind = {"v1", "Pod"},
                                      .verbs = {"get"},
                                      .subresource = "log",
                                      .name = "yes",
                                      .scope = Permission::Scope::OwnNamespace}}});
  };
  const Printed two(app(), {"-n", "a,b", "--manifests-namespace=ops", "--leader-elect"});
  EXPECT_THAT(two.rules, IsSupersetOf({"*:nodes list watch", "a:configmaps get list watch",
                                       "b:configmaps get list watch", "vault:secrets list watch",
                                       "ops:leases=op get update", "ops:pods/log=yes get"}));
  EXPECT_THAT(two.rules, Not(Contains(HasSubstr("ops:configmaps"))));
  EXPECT_THAT(two.objects, IsSupersetOf({"ClusterRole op.ops", "Role a/op.ops", "Role ops/op"}));
  EXPECT_EQ(two.deployment["strategy"]["type"], "RollingUpdate");
  EXPECT_THAT(Printed(app(), {"-A"}).rules,
              IsSupersetOf({"*:configmaps get list watch", "default:pods/log=yes get"}));
  EXPECT_THAT(Printed(app(), {"-n", "a"}).objects, Contains("Deployment a/op"));
}

TEST(Print, TakesNamesFromTheTypeAndLeavesOutSomeoneElsesCrd) {
  const auto app = [](ManifestOptions manifests) {
    Operator made({.name = "op", .manifests = std::move(manifests)});
    made.reconcile<Fleet>(do_nothing, {.owns = kinds_of<k8s::Deployment>()});
    return made;
  };
  const Printed ours(app({}), {"-n", "shop"});
  EXPECT_EQ(ours.objects.at(0), "CustomResourceDefinition armadas.example.com");
  EXPECT_THAT(ours.rules, ElementsAre("*:armadas get list watch", "*:armadas/finalizers update",
                                      "default:events create patch",
                                      "shop:deployments create delete get list patch watch"));
  const Printed theirs(app({.external_kinds = {{Fleet::type(), "fleeten"}}}));
  EXPECT_EQ(theirs.objects.at(0), "ServiceAccount op");
  EXPECT_THAT(theirs.rules, Contains(":fleeten get list watch"));

  Operator checks({.name = "op"});
  checks.validate<Fleet>([](const Fleet&, const auto&) { return admission::Decision::allow(); });
  const Printed webhook(std::move(checks));
  EXPECT_THAT(webhook.objects, Contains("ValidatingWebhookConfiguration op-webhook.default"));
  EXPECT_THAT(webhook.objects, Not(Contains(::testing::ContainsRegex("Custom|Mutating"))));
}

namespace pools = testing::pools;

Operator for_pools(ManifestOptions manifests = {}) {
  Operator app({.name = "op", .manifests = std::move(manifests)});
  app.convert(pools::two_versions<pools::V1>());
  return app;
}

TEST(Print, GivesAKindWithVersionsOneCrdThatCallsTheDeployment) {
  Operator app = for_pools();
  app.reconcile<pools::V2>(do_nothing);
  app.validate<pools::V1>(
      [](const pools::V1&, const auto&) { return admission::Decision::allow(); });
  const Printed printed(std::move(app), {"-n", "shop", "--webhook-bind-address=:10250"});
  EXPECT_THAT(printed.objects, Contains(HasSubstr("CustomResourceDefinition")).Times(1));
  EXPECT_EQ(printed.crd["versions"].size(), 2U);
  EXPECT_EQ(printed.crd["conversion"]["webhook"]["clientConfig"]["service"],
            Json::parse(R"({"namespace": "shop", "name": "op-webhook", "port": 10250,
                            "path": "/convert"})"));
  EXPECT_EQ(printed.container()["ports"][0]["containerPort"], 10250);
}

TEST(Print, GivesAnOperatorThatOnlyConvertsNoWebhookConfiguration) {
  const Printed printed(for_pools());
  EXPECT_THAT(printed.objects, Not(Contains(HasSubstr("WebhookConfiguration"))));
  EXPECT_THAT(printed.rules, Not(Contains(HasSubstr("webhookconfigurations"))));
  EXPECT_THAT(printed.rules,
              Contains("*:customresourcedefinitions=pools.tests.rootward.io get list patch watch"));
  EXPECT_EQ(printed.container()["ports"][0]["containerPort"], 9443);
  // The CRD names the namespace, so kubectl may not choose another.
  EXPECT_THAT(Printed(for_pools(), {"--webhook-register=false"}).objects,
              Contains("Deployment default/op"));
  EXPECT_THAT(Printed(for_pools({.external_kinds = {{pools::V2::type(), "pools"}}})).objects,
              Not(Contains(HasSubstr("CustomResourceDefinition"))));
}

TEST(Print, NeverGivesACrdThatLosesAVersionOrCallsNobody) {
  EXPECT_THAT(printed_text(for_pools({.crds = {pools::V1::crd()}})), HasSubstr("remove it from"));
  EXPECT_THAT(printed_text(for_maps({}, {.crds = {pools::V1::crd(), pools::V2::crd()}})),
              HasSubstr("call convert() instead"));
  EXPECT_THAT(printed_text(for_pools(), {"--webhook-bind-address=0"}),
              HasSubstr("needs the conversion webhook"));
  Operator app = for_pools();
  app.reconcile<pools::V3>(do_nothing);
  EXPECT_THAT(printed_text(std::move(app)), HasSubstr("one that reaches v3"));
}

TEST(Print, GrantsEachTrackedKindAndGuessesNoPlural) {
  const auto app = [] {
    const Kind toy("toys.example.com/v1", "Octopus");
    Operator made({.name = "op",
                   .manifests = {.crds = {Fleet::crd()},
                                 .external_kinds = {{kOctopus, "octopodes"}, {toy, "octopi"}}}});
    made.track_rollouts({.track = {"jobs"}});
    return made;
  };
  const Printed local(app(), {"--track=pvc,octopus.sea.example.com,networkpolicies"});
  EXPECT_THAT(
      local.rules,
      IsSupersetOf({":jobs get list watch", ":cronjobs get", ":octopodes get list watch",
                    ":persistentvolumeclaims get list watch", ":networkpolicies get list watch"}));
  EXPECT_THAT(local.objects, Not(Contains(HasSubstr("ClusterRole"))));
  EXPECT_THAT(Printed(app(), {"--track=fleet", "-n", "shop"}).rules,
              IsSupersetOf({"*:armadas get list watch", "default:events create list",
                            "*:customresourcedefinitions=armadas.example.com get"}));
  EXPECT_THAT(printed_text(app(), {"--track=fleets"}), HasSubstr("external_kinds"));
  EXPECT_THAT(printed_text(app(), {"--track=widgets.example.com"}), HasSubstr("external_kinds"));
  EXPECT_THAT(printed_text(app(), {"--track=octopus"}), HasSubstr("Give its group"));
}

TEST(Print, FollowsTheFlagsForMetrics) {
  const auto rules = [](std::vector<const char*> flags) {
    Operator app({.name = "op"});
    app.expose_metrics();
    return Printed(std::move(app), std::move(flags)).rules;
  };
  EXPECT_THAT(rules({}), Contains(HasSubstr("servicemonitors=op-metrics")));
  EXPECT_THAT(rules({"--service=false"}), Not(Contains(HasSubstr("service"))));
  EXPECT_THAT(rules({"--metrics-secure"}), Contains("*:tokenreviews create"));
}

TEST(Print, PassesOnTheOtherFlagsAsText) {
  Operator app = for_maps();
  std::string own;
  app.flags().add("context", own, "The author's, and not ours");
  const Printed printed(std::move(app),
                        {"-A", "--kubeconfig", "/absent", "--context", "$(POD_NAME): #\n1e3",
                         "--manifests-image=null", "--health-probe-bind-address", ":81"});
  EXPECT_EQ(printed.container()["args"],
            Json::array({"--all-namespaces", "--context=$$(POD_NAME): #\n1e3",
                         "--health-probe-bind-address=:81"}));
  EXPECT_EQ(printed.container()["image"], "null");
  EXPECT_EQ(printed.container()["readinessProbe"]["httpGet"]["port"], 81);
}

TEST(Print, PrintsNothingButTheCauseOfBadInput) {
  const auto says = [](const char* cause) {
    return ::testing::AllOf(::testing::StartsWith("cannot print"), HasSubstr(cause));
  };
  EXPECT_THAT(printed_text(for_maps({.owns = {kOctopus}})), says("external_kinds"));
  EXPECT_THAT(printed_text(for_maps({.owns = {kOctopus}}, {.external_kinds = {{kOctopus, "*"}}})),
              says("not a plural"));
  EXPECT_THAT(printed_text(for_maps({}, {.permissions = {{kMap, {"*"}}}})), says("Choose from"));
  EXPECT_THAT(printed_text(for_maps(), {"--name=default"}), says("--name"));
  EXPECT_THAT(printed_text(for_maps(), {"--manifests-namespace=A"}), says("namespace"));
  EXPECT_THAT(printed_text(for_maps(), {"--manifests-image=a b"}), says("not an image"));
  EXPECT_THAT(printed_text(for_maps(), {"--root-kind=\xff"}), says("UTF-8"));
  EXPECT_THAT(printed_text(for_maps(), {"--health-probe-bind-address=127.0.0.1:81"}),
              says("nothing could reach"));
}

TEST(Print, LetsMainAskForTheClientWithoutACluster) {
  Operator app = for_maps();
  const std::vector<const char*> flags{"op", "--print-crds", "--kubeconfig=/absent"};
  ASSERT_TRUE(app.parse_flags(3, flags.data()));
  EXPECT_TRUE(app.prints_manifests());
  EXPECT_TRUE(app.client().stop_token().stop_requested());
}

TEST(BuiltInTypes, TakeTheMembersOfASpec) {
  const FleetSpec spec;
  const k8s::Container container{.readinessProbe = {.tcpSocket = {.port = spec.port}},
                                 .resources = {.limits = {{"memory", spec.memory}}}};
  EXPECT_EQ(k8s::to_json(container), Json::parse(R"({"readinessProbe": {"tcpSocket":
      {"port": "http"}}, "resources": {"limits": {"memory": "1536Mi"}}})"));
  EXPECT_EQ(from_json<Quantity>(container.resources.limits["memory"].value()), spec.memory);
}

}  // namespace
}  // namespace rootward::printing
