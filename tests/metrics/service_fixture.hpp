// What the tests of the metrics Service share: least-privilege rights, and ways to look at it.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>
#include <string>

#include "rootward/base/strings.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {

inline const Kind kMonitor("monitoring.coreos.com/v1", "ServiceMonitor");
inline const Kind kCrd("apiextensions.k8s.io/v1", "CustomResourceDefinition");
inline const Kind kStack("example.com/v1", "Stack");

// The rules of docs/reference/rbac.md.
inline const Rule kReadPods{{""}, {"pods"}, {"get"}};
inline const Rule kLabelPods{{""}, {"pods"}, {"patch"}};
inline const Rule kReadRevisions{{"apps"}, {"replicasets"}, {"get"}};
inline const Rule kReadDeployments{{"apps"}, {"deployments"}, {"get"}};
inline const Rule kReadStacks{{"example.com"}, {"stacks"}, {"get"}};
inline const Rule kKeepService{
    {""}, {"services"}, {"get", "list", "watch", "create", "patch", "delete"}, {"op-metrics"}};
inline const Rule kKeepMonitor{
    {"monitoring.coreos.com"}, {"servicemonitors"}, kKeepService.verbs, kKeepService.names};
inline const Rule kKeepAnyService{{""}, {"services"}, kKeepService.verbs};
inline const Rule kKeepServiceButNotDelete{
    {""}, {"services"}, {"get", "list", "watch", "create", "patch"}};

inline std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

class ServiceFixture : public ClusterTest {
 protected:
  Account grant(std::vector<Rule> rules) const {
    return cluster.service_account(key("op"), {.rules = std::move(rules)});
  }

  Object service(std::string_view name = "op-metrics") const { return get(kinds::kService, name); }

  // "Kind/name", or empty.
  static std::string owner_of(const Object& object) {
    const auto owner = object.controller();
    return owner ? owner->kind.name() + "/" + owner->name : "";
  }

  // "name:port name:port", sorted.
  std::string ports() const {
    const Object live = service();
    std::set<std::string> all;
    for (const Json& port : live["spec"]["ports"].items()) {
      all.insert(fmt::format("{}:{}", port["name"].string_or(""), port["port"].as_int()));
    }
    return detail::join({all.begin(), all.end()}, " ");
  }

  void patch_service(std::string_view patch, PatchType type = PatchType::Merge) const {
    client.patch(kinds::kService, key("op-metrics"), Json::parse(patch), {.type = type});
  }

  // As a chart or an older program would: by POST, with one port.
  Object install_service(const Labels& labels, const Object* owner = nullptr) const {
    Json object = named(kinds::kService, "op-metrics");
    object.set({"metadata", "namespace"}, ns).set({"metadata", "labels"}, labels);
    object.set("spec", Json::parse(R"({"selector": {"app": "theirs"},
                                       "ports": [{"name": "http-metrics", "port": 80}]})"));
    return client.create(owner != nullptr ? owned_by(object, *owner) : object);
  }

  // The names of the Pods in a Service's EndpointSlices.
  std::set<std::string> endpoints(const std::string& name = "op-metrics") const {
    std::set<std::string> names;
    for (const Object& slice : list(kinds::kEndpointSlice, "kubernetes.io/service-name=" + name)) {
      for (const Json& endpoint : slice["endpoints"].items()) {
        names.insert(endpoint["targetRef"]["name"].string_or(""));
      }
    }
    return names;
  }

  // Applies of Services that the API server has counted, refused ones included. Each of our writes
  // starts with one, and Kubernetes' own controllers make none.
  long writes() const {
    const std::string metrics = cluster.kubectl({"get", "--raw", "/metrics"}).out;
    long total = 0;
    for (const std::string_view line : detail::split(metrics, '\n')) {
      if (line.starts_with("apiserver_request_total{") &&
          detail::contains(line, ",resource=\"services\"") &&
          detail::contains(line, "verb=\"APPLY\"")) {
        total += std::stol(std::string(line.substr(line.rfind(' '))));
      }
    }
    return total;
  }

  void remove_monitor_kind() const {
    const std::string name = "servicemonitors.monitoring.coreos.com";
    client.remove(kCrd, {"", name});
    EXPECT_EVENTUALLY(!exists(kCrd, name));
  }

  const Labels marks{{"app.kubernetes.io/managed-by", "rootward"}, {"rootward.io/name", "op"}};
};

}  // namespace rootward::testing
