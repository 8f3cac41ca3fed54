// An API server whose discovery works and whose every other answer is a script's.
#pragma once

#include <fmt/core.h>
#include <map>

#include "rootward/kube/store.hpp"
#include "rootward/testing/host.hpp"
#include "tests/http/wire.hpp"
#include "tests/support/manifests.hpp"

namespace rootward::testing {

struct ApiRequest {
  std::string target;

  std::string query(std::string_view name) const {
    return http::query_value(target.substr(target.find('?') + 1), name).value_or("");
  }
  std::string ns() const { return std::string(detail::split(target, '/').at(4)); }
  bool is_watch() const { return query("watch") == "true"; }
  bool is_check() const { return query("limit") == "1"; }
};

class ScriptedApi {
 public:
  // Each connection carries one request.
  using Script = std::function<void(const ApiRequest&, Wire&)>;

  explicit ScriptedApi(Script script)
      : server_([script = std::move(script)](Wire& wire) { serve(script, wire); }) {}

  static std::string whole(std::string_view body, int status = 200, std::string_view headers = {}) {
    return answer(status, body, fmt::format("Connection: close\r\n{}", headers));
  }
  static std::string streaming() {
    return "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n";
  }

  const std::string& kubeconfig() const { return kubeconfig_; }
  Client client(Duration timeout = std::chrono::seconds(30)) const {
    return Client::connect({.kubeconfig = kubeconfig_, .timeout = timeout});
  }

 private:
  static void serve(const Script& script, Wire& wire) {
    const std::string head = wire.read_through();
    if (head.empty()) return;
    const ApiRequest request{std::string(detail::split(head, ' ').at(1))};
    if (request.target != "/api/v1" && request.target != "/apis/apps/v1")
      return script(request, wire);
    wire.send(whole(R"({"resources": [{"name": "configmaps", "kind": "ConfigMap"},
                                     {"name": "events", "kind": "Event"},
                                     {"name": "deployments", "kind": "Deployment"}]})"));
  }

  const ScriptedServer server_;
  const TempDir folder_;
  const std::string kubeconfig_ =
      folder_.write("config",
                    "{current-context: a, contexts: [{name: a, context: {cluster: a}}], "
                    "clusters: [{name: a, cluster: {server: '" +
                        server_.url() + "'}}]}");
};

// As RBAC words it.
inline std::string scripted_refusal() {
  return ScriptedApi::whole(
      R"({"kind":"Status","message":"User \"us\" cannot list resource \"things\""})", 403);
}

using Versions = std::map<std::string, int>;  // of objects, by name

// The note holds all that could mislead a reader that counts brackets.
inline Json scripted_object(const std::string& name, int version) {
  return {{"note", "\\\"}]\n,\"metadata\":{\\"},
          {"metadata", {{"name", name}, {"resourceVersion", std::to_string(version)}}}};
}

inline std::string scripted_list(const Versions& objects, int version,
                                 const std::string& next = {}) {
  Json items = Json::array();
  for (const auto& [name, at] : objects) items.push_back(scripted_object(name, at));
  return Json({{"items", items},
               {"metadata", {{"resourceVersion", std::to_string(version)}, {"continue", next}}}})
      .dump();
}

inline std::string scripted_event(const char* type, const std::string& name, int version) {
  return Json({{"type", type}, {"object", scripted_object(name, version)}}).dump() + "\n";
}

inline const std::string kTooOld = R"({"type":"ERROR","object":{"kind":"Status","code":410}})"
                                   "\n";

class VersionStore : public Store<int> {
 public:
  VersionStore(const Client& client, const std::string& ns, const Kind& kind = kinds::kConfigMap)
      : Store(client, kind,
              [](const Object& object) { return std::stoi(object.resource_version()); },
              {.ns = ns, .quiet = true}) {}

  Versions versions() const {
    Versions all;
    for_each([&](const Key& key, int version) { all[key.name] = version; });
    return all;
  }
};

}  // namespace rootward::testing
