// A cluster that keeps an audit log, two namespaces that enforce the restricted Pod Security
// Standard, and what is expected of every installation. One thread.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <iostream>

#include "rootward/http/client.hpp"
#include "rootward/testing/prometheus.hpp"
#include "tests/deploy/rendering.hpp"

namespace rootward::testing {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

inline const Kind kMonitorKind("monitoring.coreos.com/v1", "ServiceMonitor");
inline const Kind kRuleKind("monitoring.coreos.com/v1", "PrometheusRule");
inline const Kind kLeaseKind("coordination.k8s.io/v1", "Lease");
inline const Kind kSecretKind("v1", "Secret");
inline const Kind kConfigurationKind("admissionregistration.k8s.io/v1",
                                     "ValidatingWebhookConfiguration");
inline const Kind kStackKind("example.com/v1", "Stack");
inline const Kind kTenantKind("example.com/v1", "Tenant");

inline constexpr const char* kAuditPolicy = R"(
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, userGroups: ["system:serviceaccounts"]}])";

// The stand-in runs a container's first argument, so a program called `sidecar` plays the rest of a
// container runtime: the pull, which ends when the test says; the image's entry point; and the
// Pod's network, in which "every address" means one loopback address.
inline constexpr const char* kEntryPoint = R"sh(
until [ -e "${0%/*}/pulled-$POD_NAMESPACE" ]; do sleep 0.05; done
at=$ROOTWARD_POD_ADDRESS
exec "$rootward" sidecar "--metrics-bind-address=$at:8383" "--health-probe-bind-address=$at:8384" \
  "--webhook-bind-address=$at:9443" "${@/-bind-address=:/-bind-address=$at:}"
)sh";

class Install : public ::testing::Test {
 protected:
  struct Stage {
    Stage() {
      const std::string entry_point = folder.write(
          "sidecar",
          fmt::format("#!/bin/bash\nrootward='{}'{}", built_program("rootward"), kEntryPoint));
      std::filesystem::permissions(entry_point, std::filesystem::perms::owner_all);
      setenv("PATH", fmt::format("{}:{}", folder.path(), detail::environment("PATH")).c_str(), 1);
      cluster.emplace(ClusterOptions{
          .api_server_flags = {"--audit-policy-file=" + folder.write("policy.yaml", kAuditPolicy),
                               "--audit-log-path=" + folder.path("audit.log")}});
      cluster->apply(fmt::format("{}\n{}\n{}", crd(kMonitorKind).dump(), crd(kStackKind).dump(),
                                 crd(kTenantKind, Scope::Cluster).dump()));
      cluster->apply(
          detail::read_file(source_path("tests/deploy/prometheus_rule_crd.yaml"), "a CRD"));
      scraper = cluster->service_account({"default", "scraper"});
      output_of(cluster->kubectl({"create", "clusterrolebinding", "scraper",
                                  "--clusterrole=system:monitoring",
                                  "--serviceaccount=default:scraper"}));
    }

    TempDir folder;
    std::optional<Cluster> cluster;
    Account scraper;
  };

  static void SetUpTestSuite() { stage = std::make_unique<Stage>(); }
  static void TearDownTestSuite() { stage.reset(); }

  ~Install() override {
    if (HasFailure()) std::cerr << logs();
  }

  std::string restricted_namespace() const {
    std::string name = cluster.create_namespace();
    client.patch(
        {"v1", "Namespace"}, {"", name},
        {{"metadata", {{"labels", {{"pod-security.kubernetes.io/enforce", "restricted"}}}}}});
    return name;
  }

  static Json restricted_deployment(std::string_view name, WorkloadOptions options = {}) {
    options.container.set("securityContext", {{"runAsNonRoot", true},
                                              {"allowPrivilegeEscalation", false},
                                              {"capabilities", {{"drop", Json::array({"ALL"})}}},
                                              {"seccompProfile", {{"type", "RuntimeDefault"}}}});
    return deployment(name, options);
  }

  std::string kubectl(Arguments arguments, std::string_view input = {}) const {
    arguments.insert(arguments.begin(), "--namespace=" + ns);
    return output_of(cluster.kubectl(arguments, input));
  }

  std::string release(const char* command, const std::string& values = {},
                      const char* chart = kChart) const {
    return output_of(
        helm({command, "rootward", "--namespace=" + ns, "--kubeconfig=" + cluster.kubeconfig()},
             values, chart));
  }

  std::vector<Object> list(const Kind& kind, const std::string& where) const {
    std::vector<Object> objects;
    client.list(kind, [&](const Object& object) { objects.push_back(object); }, {.ns = where});
    return objects;
  }

  Object get(const Kind& kind, const std::string& name) const {
    return client.get(kind, {ns, name}).value_or(Object());
  }

  // Everything of the kinds that an installation is made of or may write, but for tracked
  // workloads.
  std::set<std::string> inventory() const {
    std::vector<Kind> all{kinds::kService,
                          kinds::kConfigMap,
                          kinds::kEndpointSlice,
                          kSecretKind,
                          kLeaseKind,
                          kMonitorKind,
                          kRuleKind,
                          {"networking.k8s.io/v1", "NetworkPolicy"},
                          {"policy/v1", "PodDisruptionBudget"},
                          kConfigurationKind,
                          {"v1", "ServiceAccount"},
                          kinds::kDeployment,
                          kinds::kReplicaSet,
                          kinds::kPod};
    for (const char* name : {"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}) {
      all.emplace_back("rbac.authorization.k8s.io/v1", name);
    }
    std::set<std::string> names;
    for (const Kind& kind : all) {
      for (const Object& object : list(kind, "")) {
        if (object.name().starts_with("web") || object.name() == "kube-root-ca.crt") continue;
        if (object.name() == "default") continue;  // the controller manager may be late with it
        names.insert(fmt::format("{} {}", kind.name(), object.key().text()));
      }
    }
    return names;
  }

  Words leftovers() const {
    const auto now = inventory();
    Words added;
    std::set_difference(now.begin(), now.end(), before.begin(), before.end(),
                        std::back_inserter(added));
    return added;
  }

  // Lets the containers start, and waits for the Pods of this Deployment alone, all Ready.
  void await_pods(const std::string& name, std::size_t count = 1) {
    stage->folder.write("pulled-" + ns, "");
    kubectl({"rollout", "status", "deployment/" + name, "--timeout=60s"});
    ASSERT_EVENTUALLY([&] {
      pods = list(kinds::kPod, ns);
      std::erase_if(pods, [&](const Object& pod) { return !pod.name().starts_with(name); });
      return pods.size() == count;
    }());
  }

  void await_leader() const {
    ASSERT_EVENTUALLY(!get(kLeaseKind, "rootward")["spec"]["holderIdentity"].string_or("").empty());
  }

  std::string logs() const {
    std::string all;
    for (const Object& pod : pods) all += cluster.pod_log(pod.key(), "rootward");
    return all;
  }

  // Through the port that the Service names.
  http::ClientResponse ask_for_metrics(const Object& pod, const std::string& name,
                                       const std::string& token) const {
    const Json port = get(kinds::kService, name + "-metrics")["spec"]["ports"][0];
    http::Endpoint endpoint{
        .url = {.tls = port["name"] == "https",
                .address = {cluster.pod_address(pod.key()),
                            static_cast<std::uint16_t>(port["targetPort"].as_int())}}};
    if (endpoint.url.tls) endpoint.tls = http::TlsContext::client({.verify = false});
    http::ClientRequest request{.target = "/metrics"};
    if (!token.empty()) request.headers.emplace_back("Authorization", "Bearer " + token);
    return http::Client(endpoint).send(request);
  }

  // Empty unless it is served.
  std::string scrape(const Object& pod, const std::string& name) const {
    auto response = ask_for_metrics(pod, name, stage->scraper.token());
    return response.status() == 200 ? response.read_all(std::size_t{1} << 22) : "";
  }

  bool has_event(const std::string& where, const char* reason, const std::string& subject) const {
    const auto events = list(kinds::kEvent, where);
    return std::any_of(events.begin(), events.end(), [&](const Object& event) {
      return event["reason"] == reason && event["involvedObject"]["name"] == subject;
    });
  }

  // A rollout is held, released, and seen to complete.
  void expect_tracking(const std::string& name, const std::string& where,
                       const Object& owner = {}) const {
    Json web = restricted_deployment("web", {.image = images::kNeverReady});
    const std::string root = owner.empty() ? "web" : owner.name();
    cluster.apply_object(owner.empty() ? web : owned_by(web, owner), where);
    ASSERT_EVENTUALLY(has_event(where, "RolloutPodEvent", root));
    for (const Object& pod : list(kinds::kPod, where)) {
      if (pod.name().starts_with("web")) cluster.release(pod.key());
    }
    EXPECT_EVENTUALLY(has_event(where, "RolloutComplete", root));
    for (const Object& pod : pods) {
      EXPECT_EVENTUALLY(sample_value(
          scrape(pod, name), "rootward_rollout_status",
          {{"workload_namespace", where}, {"workload", "web"}, {"phase", "complete"}}));
      EXPECT_EVENTUALLY(sample_value(scrape(pod, name), "rootward_metrics_service_synced") == 1);
    }
  }

  void expect_guarding(const std::string& where) const {
    const auto change = [&](const char* tag) {
      return restricted_deployment("web-guarded",
                                   {.image = fmt::format("{}{}", images::kNeverReady, tag)})
          .set({"metadata", "labels", "rootward.io/guard"}, "deny");
    };
    cluster.apply_object(change(":v1"), where);
    EXPECT_EVENTUALLY(detail::contains(
        cluster.kubectl({"-n", where, "replace", "--dry-run=server", "-f-"}, change(":v2").dump())
            .err,
        "rollout guard:"));
  }

  // Some rights serve only to mend damage.
  void expect_repairs(const std::string& name, bool all_features) {
    std::vector<std::pair<Kind, std::string>> owned{{kinds::kService, name + "-metrics"},
                                                    {kMonitorKind, name + "-metrics"}};
    if (all_features) {
      owned.insert(owned.end(),
                   {{kinds::kService, name + "-webhook"}, {kSecretKind, name + "-webhook"}});
      client.remove(kLeaseKind, {ns, name});
    }
    for (const auto& object : owned) {
      const auto owner = [&] { return get(object.first, object.second).controller().value().name; };
      ASSERT_EVENTUALLY_EQ(owner(), name) << object.second;
      client.patch(object.first, {ns, object.second},
                   {{"metadata", {{"ownerReferences", nullptr}}}});
      ASSERT_EVENTUALLY_EQ(owner(), name) << object.second;
      // The server asks for `delete` before it changes an owner, and audits only the patch.
      shown.push_back({ns, std::string(object.first.group()),
                       client.find_resource(object.first).value().plural, object.second, "delete"});
    }
    if (all_features) await_leader();
  }

  // The requests of our namespace's accounts so far: those refused, or else the rest.
  std::vector<Right> audited(bool refused) const {
    std::vector<Right> requests;
    std::ifstream log(stage->folder.path("audit.log"));
    for (std::string line; std::getline(log, line) && !log.eof();) {
      if (!detail::contains(line, fmt::format("system:serviceaccount:{}:", ns))) continue;
      const Json entry = Json::parse(line);
      const auto code = entry["responseStatus"]["code"].int_or(0);
      if ((code == 403) != refused) continue;
      const Json& object = entry["objectRef"];
      Right request{object["namespace"].string_or(""), object["apiGroup"].string_or(""),
                    object["resource"].string_or(""), object["name"].string_or(""),
                    entry["verb"].as_string()};
      if (object.contains("subresource"))
        request.resource += "/" + object["subresource"].as_string();
      requests.push_back(request);
      // An apply that makes its object needs both verbs.
      request.verb = "create";
      if (code == 201) requests.push_back(request);
    }
    return requests;
  }

  std::set<Right> unused(std::set<Right> granted) const {
    std::vector<Right> requests = audited(false);
    requests.insert(requests.end(), shown.begin(), shown.end());
    std::erase_if(granted, [&](const Right& right) {
      return std::any_of(requests.begin(), requests.end(), [&](Right request) {
        if (right.ns.empty()) request.ns.clear();
        if (right.name.empty()) request.name.clear();
        return request == right;
      });
    });
    return granted;
  }

  void expect_exact_rights(const std::string& name, const std::set<Right>& granted) const {
    ASSERT_FALSE(granted.empty());
    EXPECT_EVENTUALLY_EQ(unused(granted), std::set<Right>());
    EXPECT_THAT(audited(true), IsEmpty());
    for (const Object& pod : pods) {
      const auto requests = find_samples(scrape(pod, name), "rest_client_requests_total");
      EXPECT_FALSE(requests.empty());
      for (const Sample& sample : requests) {
        EXPECT_THAT(sample.labels.at("code"), Not(::testing::AnyOf("401", "403")));
      }
    }
    EXPECT_THAT(logs(), Not(::testing::ContainsRegex("HTTP 40[13]")));
  }

  void expect_quiet_log() const {
    const std::string all = logs();
    EXPECT_THAT(all, HasSubstr(" info "));
    for (const std::string_view line : detail::split(all, '\n')) {
      EXPECT_THAT(detail::lowercase(line), Not(::testing::ContainsRegex(" warn| error ")));
    }
  }

  std::string overlay(const std::string& base, const Words& components,
                      const std::string& where) const {
    return write_overlay(
        folder, base, components, where,
        fmt::format("images: [{{name: rootward, newName: {}}}]", images::kProcess));
  }

  static inline std::unique_ptr<Stage> stage;
  const Cluster& cluster = *stage->cluster;
  const Client& client = cluster.client();
  const std::string ns = restricted_namespace();
  const std::string shop = restricted_namespace();
  const std::set<std::string> before = inventory();
  const TempDir folder;
  std::vector<Object> pods;
  std::vector<Right> shown;  // to be used, though the audit log cannot tell
};

}  // namespace rootward::testing
