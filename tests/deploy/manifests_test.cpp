// What the chart, the kustomizations and the sidecar's files say, with no cluster.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "rootward/kube/version.hpp"
#include "tests/deploy/rendering.hpp"

namespace rootward::testing {
namespace {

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

Json object_in(const std::string& documents, const char* kind) {
  for (const Json& object : parse_documents(documents)) {
    if (object["kind"] == kind) return object;
  }
  throw Error(ErrorCode::NotFound, fmt::format("there is no {}", kind));
}

// With its arguments sorted, and without those that a later one repeats or undoes.
Json pod_spec_in(const std::string& documents) {
  Json spec = object_in(documents, "Deployment")["spec"]["template"]["spec"];
  Json& arguments = spec.edit("containers").edit(std::size_t{0}).edit("args");
  std::set<std::string> sorted;
  for (const Json& word : arguments.items()) sorted.insert(word.as_string());
  if (sorted.erase("--metrics-secure=false") > 0) sorted.erase("--metrics-secure");
  arguments = Json::array();
  for (const std::string& word : sorted) arguments.push_back(word);
  return spec;
}

std::set<std::string> names_in(const std::string& documents) {
  std::set<std::string> names;
  for (const Json& object : parse_documents(documents)) {
    names.insert(fmt::format("{} {}", object["kind"].as_string(), Object(object).key().text()));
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
      {"{allNamespaces: true, secureMetrics: {enabled: false}}", {"plain-metrics"}, "cluster"},
      {"{allNamespaces: true, leaderElection: {enabled: true}}",
       {"secure-metrics", "all-namespaces", "leader-election"}},
      {"track: [{apiGroup: batch, resource: jobs}]", {"track-jobs"}},
      {"{allNamespaces: true, track: [{apiGroup: batch, resource: jobs}]}",
       {"track-jobs"},
       "cluster"},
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
  EXPECT_EQ(monitor["image"], fmt::format("rootward:{}", version()));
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
      {"secureMetrics: {enabled: maybe}", "secureMetrics"},
      {"commonLabels: {app.kubernetes.io/managed-by: me}", "commonLabels cannot set"},
      {"extraEnv: [{name: POD_NAME, value: x}]", "extraEnv cannot set"},
      {"guard: {port: 8383}", "guard.port cannot be"},
      {"podDisruptionBudget: {minAvailable: 1, maxUnavailable: 1}", "not both"},
      {"prometheusRule: {runbookUrl: docs/alerts.md}", "runbookUrl"},
      {"resources: {limits: {memory: 64MB}}", "\"64MB\" is neither a quantity"},
      {"{networkPolicy: {enabled: true}, extraArgs: ['--metrics-bind-address=:1']}",
       "NetworkPolicy opens only"},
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

TEST(Chart, ServesSecureMetricsIfItTracksBeyondItsNamespace) {
  const std::map<std::string, bool> cases{{"{}", false},
                                          {"namespaces: [ops]", false},
                                          {"namespaces: [ops, shop]", true},
                                          {"namespaces: [shop]", true},
                                          {"allNamespaces: true", true}};
  for (const auto& [values, secure] : cases) {
    const std::string chart = output_of(render_chart(values));
    EXPECT_EQ(detail::contains(chart, "--metrics-secure"), secure) << values;
    EXPECT_EQ(rights_of(chart, {"ops", "rootward"})
                  .contains({"ops", "", "secrets", "rootward-webhook", "patch"}),
              secure)
        << values;
  }
}

TEST(Chart, SizesMemoryByItsNamespacesAndTheGuard) {
  Words many;
  for (int i = 0; i < 80; ++i) many.push_back(fmt::format("team-{}", i));
  const std::map<std::string, std::string> cases{
      {"{}", "24Mi 48Mi"},
      {"guard: {enabled: true}", "26Mi 52Mi"},
      {fmt::format("namespaces: [{}]", detail::join(many, ",")), "35Mi 70Mi"},
      {"resources: {limits: {memory: 20M}}", "20M 20M"},
      {"resources: {limits: {memory: 1Gi}}", "24Mi 1Gi"},
      {"resources: {requests: {memory: 0.5Gi}}", "0.5Gi 1024Mi"},
      {"resources: {limits: null}", "24Mi "}};
  for (const auto& [values, expected] : cases) {
    const Json spec = pod_spec_in(output_of(render_chart(values)));
    const Json& resources = spec["containers"][0]["resources"];
    EXPECT_EQ(fmt::format("{} {}", resources["requests"]["memory"].as_string(),
                          resources["limits"]["memory"].string_or("")),
              expected)
        << values;
  }
}

TEST(Chart, OpensTheGuardsPortAndProtectsItsPods) {
  const std::string chart = output_of(render_chart(R"yaml(
guard: {enabled: true}
networkPolicy: {enabled: true, metricsFrom: [{podSelector: {}}], egress: [{ports: [{port: 443}]}]}
podDisruptionBudget: {enabled: true, minAvailable: 50%}
podSecurityContext: {fsGroup: 7}
securityContext: {readOnlyRootFilesystem: false}
extraEnv: [{name: NO_PROXY, value: .svc}])yaml"));
  const Json spec = pod_spec_in(chart);
  const Json& container = spec["containers"][0];
  EXPECT_THAT(container["args"].items(), Contains(Json("--webhook-bind-address=:10250")));
  EXPECT_EQ(container["ports"][2], (Json{{"name", "webhook"}, {"containerPort", 10250}}));
  EXPECT_EQ(container["env"][3]["name"], "NO_PROXY");
  EXPECT_EQ(container["securityContext"]["readOnlyRootFilesystem"], false);
  EXPECT_EQ(container["securityContext"]["allowPrivilegeEscalation"], false);
  EXPECT_EQ(spec["securityContext"]["fsGroup"], 7);
  EXPECT_EQ(spec["securityContext"]["runAsNonRoot"], true);

  const Json selector = object_in(chart, "Deployment")["spec"]["selector"];
  EXPECT_EQ(object_in(chart, "NetworkPolicy")["spec"], Json::parse(R"({
      "policyTypes": ["Ingress", "Egress"], "egress": [{"ports": [{"port": 443}]}],
      "ingress": [{"ports": [{"port": "metrics", "protocol": "TCP"}], "from": [{"podSelector": {}}]},
                  {"ports": [{"port": "webhook", "protocol": "TCP"}]}]})")
                                                           .set("podSelector", selector));
  EXPECT_EQ(object_in(chart, "PodDisruptionBudget")["spec"],
            (Json{{"minAvailable", "50%"},
                  {"unhealthyPodEvictionPolicy", "AlwaysAllow"},
                  {"selector", selector}}));
}

TEST(Chart, ShipsTheAlertsAndTheDashboardUnderCommonLabels) {
  const auto source = [](const char* path) {
    return parse_documents(detail::read_file(source_path(path), "a source file")).at(0);
  };
  const std::string chart = output_of(render_chart(R"yaml(
commonLabels: {team: "1"}
prometheusRule: {enabled: true, namespace: monitoring, labels: {release: prometheus}}
dashboard: {enabled: true}
guard: {enabled: true}
networkPolicy: {enabled: true}
podDisruptionBudget: {enabled: true})yaml"));
  for (const Json& object : parse_documents(chart)) {
    EXPECT_EQ(Object(object).label("team"), "1") << object["kind"];
  }
  const Object rule(object_in(chart, "PrometheusRule"));
  EXPECT_EQ(rule["spec"], source("deploy/alerts.yaml"));
  EXPECT_EQ(rule.ns(), "monitoring");
  EXPECT_EQ(rule.label("release"), "prometheus");
  const Object dashboard(object_in(chart, "ConfigMap"));
  EXPECT_EQ(dashboard.label("grafana_dashboard"), "1");
  EXPECT_EQ(Json::parse(dashboard["data"]["rootward.json"].as_string()),
            source("deploy/dashboard.json"));

  const std::string linked = output_of(
      render_chart("prometheusRule: {enabled: true, runbookUrl: 'https://example.com/alerts.md'}"));
  EXPECT_THAT(linked, HasSubstr("runbook_url: https://example.com/alerts.md#rootwarddown\n"));
  EXPECT_THAT(linked, Not(HasSubstr("externalURL")));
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
