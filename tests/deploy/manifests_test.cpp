// What the chart, the kustomizations and the sidecar's files say, with no cluster.
#include <gmock/gmock.h>

#include <algorithm>

#include "rootward/kube/version.hpp"
#include "tests/deploy/rendering.hpp"

namespace rootward::testing {
namespace {

using detail::concat;
using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

RunResult render_chart(const std::string& values, const std::string& release = "rootward") {
  return helm({"template", release, "--namespace=ops", "--kube-version=1.29.0"}, values);
}

std::string render_overlay(const std::string& base, const Words& components) {
  const TempDir folder;
  return output_of(
      run({find_tool("kustomize"), "build", write_overlay(folder, base, components, "ops")}));
}

// With its arguments sorted, since their order means nothing.
Json pod_spec_in(const std::string& documents) {
  for (const Json& object : parse_documents(documents)) {
    if (object["kind"] != "Deployment") continue;
    Json spec = object["spec"]["template"]["spec"];
    Json& arguments = spec.edit("containers").edit(std::size_t{0}).edit("args");
    std::multiset<std::string> sorted;
    for (const Json& word : arguments.items()) sorted.insert(word.as_string());
    arguments = Json::array();
    for (const std::string& word : sorted) arguments.push_back(word);
    return spec;
  }
  throw Error(ErrorCode::NotFound, "there is no Deployment");
}

std::set<std::string> names_in(const std::string& documents) {
  std::set<std::string> names;
  for (const Json& object : parse_documents(documents)) {
    names.insert(concat(object["kind"].as_string(), ' ', Object(object).key().text()));
  }
  return names;
}

TEST(Manifests, TheChartAndKustomizeAgreeOnEachFeature) {
  struct Case {
    std::string values;
    Words components;
    std::string base = "base";
  };
  std::set<std::set<Right>> distinct;
  const std::vector<Case> cases{
      {"{}", {}},
      {"allNamespaces: true", {}, "cluster"},
      {"events: {enabled: false}", {"no-events"}},
      {"{allNamespaces: true, events: {enabled: false}}", {"no-events"}, "cluster"},
      {"serviceMonitor: {enabled: false}", {"no-service-monitor"}},
      {"leaderElection: {enabled: true}", {"leader-election"}},
      {"secureMetrics: {enabled: true}", {"secure-metrics"}},
      {"guard: {enabled: true}", {"guard"}},
      {"{allNamespaces: true, guard: {enabled: true}}", {"guard", "all-namespaces"}}};
  for (const Case& each : cases) {
    SCOPED_TRACE(each.values);
    const std::string chart = output_of(render_chart(each.values));
    const std::string overlay = render_overlay(each.base, each.components);
    EXPECT_EQ(rights_of(chart, {"ops", "rootward"}), rights_of(overlay, {"ops", "rootward"}));
    EXPECT_EQ(pod_spec_in(chart), pod_spec_in(overlay));
    EXPECT_EQ(names_in(chart), names_in(overlay));
    distinct.insert(rights_of(chart, {"ops", "rootward"}));
  }
  EXPECT_EQ(distinct.size(), cases.size()) << "a feature brings no rules of its own";
}

TEST(Manifests, TheSidecarHasTheRightsOfTheDefaultsAndNothingThatCouldFailItsPod) {
  const std::string chart = output_of(render_chart("fullnameOverride: op"));
  EXPECT_EQ(rights_of(sidecar_file("rbac.yaml", "op", "account"), {"ops", "account"}),
            rights_of(chart, {"ops", "op"}));

  const Json monitor = pod_spec_in(chart)["containers"][0];
  const Json sidecar = parse_documents("patch:\n" + sidecar_file("patch.yaml", "op", "account"))
                           .at(0)["patch"][0]["value"];
  EXPECT_EQ(monitor["image"], concat("rootward:", version()));
  EXPECT_EQ(sidecar["image"], monitor["image"]);
  EXPECT_EQ(sidecar["env"], monitor["env"]);
  EXPECT_EQ(sidecar["resources"], (Json{{"requests", monitor["resources"]["requests"]}}));
  for (const char* field : {"readinessProbe", "livenessProbe", "startupProbe", "ports"}) {
    EXPECT_FALSE(sidecar.contains(field)) << field;
  }
}

TEST(Chart, PassesLint) {
  const RunResult result = helm({"lint", "--strict"}, "guard: {enabled: true}");
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
}

TEST(Chart, NamesEachBadValue) {
  const std::map<std::string, std::string> refusals{
      {"replicas: 2", "replicas"},
      {"guard: true", "guard"},
      {"guard: {enable: true}", "enable"},
      {"image: {repository: ''}", "repository"},
      {"namespaces: [Shop]", "namespaces"},
      {"rbac: {owners: [{resource: apps}]}", "apiGroup"},
      {"{namespaces: [shop], allNamespaces: true}", "namespaces or allNamespaces, not both"},
      {"fullnameOverride: op.v1", "set fullnameOverride"},
      {"fullnameOverride: " + std::string(56, 'a'), "at most 55"},
      {"serviceAccount: {create: false}", "set serviceAccount.name"},
      {"secureMetrics: {secretName: tls}", "needs secureMetrics.enabled"},
      {"podLabels: {app.kubernetes.io/name: mine}", "podLabels cannot set"},
      {"extraArgs: [--guard]", "set guard.enabled"},
      {"extraArgs: [--leader-elect-resource-namespace=x]", "the release's namespace"},
      {"extraArgs: [-nshop]", "set namespaces"},
      {"extraArgs: [--health-probe-bind-address=0]", "port 8384"}};
  for (const auto& [values, words] : refusals) {
    const RunResult result = render_chart(values);
    EXPECT_NE(result.exit_code, 0) << values;
    EXPECT_THAT(result.err, HasSubstr(words)) << values;
  }
}

TEST(Chart, PassesOnWhatItIsGiven) {
  const std::string chart = output_of(render_chart(R"yaml(
image: {repository: example.com/rootward, tag: "1", pullPolicy: Always}
imagePullSecrets: [{name: pull}]
namespaces: ["123", "no"]
service: {enabled: false}
secureMetrics: {enabled: true, secretName: tls}
serviceAccount: {create: false, name: mine}
extraArgs: ["--selector=tier in (a, b)"]
podLabels: {team: "1"}
podAnnotations: {note: "a: b"}
nodeSelector: {pool: system}
tolerations: [{operator: Exists}]
affinity: {podAntiAffinity: {}}
priorityClassName: high)yaml",
                                                   "prod"));
  EXPECT_THAT(names_in(chart), IsSupersetOf({"Deployment ops/prod-rootward",
                                             "Role 123/prod-rootward-tracking.ops"}));
  EXPECT_THAT(chart, Not(HasSubstr("\nkind: ServiceAccount")));
  EXPECT_THAT(chart, ::testing::AllOf(HasSubstr("team: \"1\""), HasSubstr("note: 'a: b'")));
  const auto rights = rights_of(chart, {"ops", "mine"});
  EXPECT_THAT(rights, Contains(Right{"no", "", "pods", "", "watch"}));
  EXPECT_THAT(rights, Not(Contains(Field(&Right::resource, HasSubstr("service")))));

  const Json spec = pod_spec_in(chart);
  const Json& container = spec["containers"][0];
  EXPECT_EQ(container["image"], "example.com/rootward:1");
  EXPECT_EQ(container["imagePullPolicy"], "Always");
  EXPECT_EQ(
      container["args"],
      Json::array({"--metrics-cert-path=" + container["volumeMounts"][0]["mountPath"].as_string(),
                   "--metrics-secure", "--name=prod-rootward", "--namespace=123", "--namespace=no",
                   "--selector=tier in (a, b)", "--service-monitor-ca-secret=tls",
                   "--service=false", "sidecar"}));
  EXPECT_EQ(spec["volumes"][0]["secret"]["secretName"], "tls");
  EXPECT_EQ(spec["serviceAccountName"], "mine");
  for (const char* field :
       {"imagePullSecrets", "nodeSelector", "tolerations", "affinity", "priorityClassName"}) {
    EXPECT_TRUE(spec.contains(field)) << field;
  }
  EXPECT_EQ(names_in(output_of(render_chart("rbac: {create: false}"))),
            (std::set<std::string>{"Deployment ops/rootward", "ServiceAccount ops/rootward"}));
}

}  // namespace
}  // namespace rootward::testing
