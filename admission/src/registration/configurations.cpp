#include "configurations.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <set>

#include "rootward/base/strings.hpp"

namespace rootward::admission::detail {
namespace {

using rootward::detail::base64_encode;
using rootward::detail::Right;
using Names = std::set<std::string>;

// The API groups that our own Pods need in order to start, be elected and be reached.
constexpr std::array<std::string_view, 7> kGroupsThatOurPodsNeed{"",
                                                                 "apps",
                                                                 "batch",
                                                                 "coordination.k8s.io",
                                                                 "discovery.k8s.io",
                                                                 "events.k8s.io",
                                                                 "rbac.authorization.k8s.io"};

template <class Texts>
Json list_of(const Texts& texts) {
  Json list = Json::array();
  for (const auto& text : texts) list.push_back(text);
  return list;
}

constexpr const char* kNamespaceLabel = "kubernetes.io/metadata.name";
constexpr const char* kPortName = "https-webhook";

// Our Pods also need the network, which kube-system's provide.
Names exempt_namespaces(const Installation& installation) {
  return {installation.ns, "kube-system"};
}

Json namespace_selector(std::string_view test, const Names& names) {
  if (names.empty()) return {};
  const Json requirement{{"key", kNamespaceLabel}, {"operator", test}, {"values", list_of(names)}};
  return {{"matchExpressions", Json::array({requirement})}};
}

Json rule_of(const Hook& hook, const ApiResource& resource) {
  std::set<std::string_view> operations;
  for (const Operation operation : hook.options.operations) operations.insert(to_string(operation));
  std::vector<std::string> resources = hook.resources;
  if (resources.empty()) resources = {resource.plural};
  if (!hook.options.subresource.empty()) {
    for (std::string& name : resources) name += "/" + hook.options.subresource;
  }
  return {{"apiGroups", Json::array({hook.kind.group()})},
          {"apiVersions", Json::array({hook.kind.version()})},
          {"operations", list_of(operations)},
          {"resources", list_of(resources)},
          {"scope", resource.namespaced ? "Namespaced" : "Cluster"}};
}

Json client_config(const std::string& path, const Installation& installation, const Route& route) {
  Json config;
  if (route.url.empty()) {
    const Key service = installation.key(kServiceKind);
    config.set(
        "service",
        {{"namespace", service.ns}, {"name", service.name}, {"port", route.port}, {"path", path}});
  } else {
    config.set("url", route.url + path);
  }
  if (!route.ca_bundle.empty()) config.set("caBundle", base64_encode(route.ca_bundle));
  return config;
}

std::string path_of(const Json& entry) {
  const Json& config = entry["clientConfig"];
  if (!config.contains("url")) return config["service"]["path"].string_or("");
  const std::string url = config["url"].string_or("");
  const std::size_t slash = url.find('/', std::string_view("https://").size());
  return slash == std::string::npos ? "" : url.substr(slash);
}

// Any other requirement could switch a webhook off everywhere, so it is drift.
bool is_exclusion(const Json& requirement) {
  return requirement["operator"] == "NotIn" ||
         (requirement["operator"] == "DoesNotExist" && requirement["key"] != kNamespaceLabel);
}

// Whether it excludes a namespace that `ours` asks for by name. Platforms guard kube-system, and
// would fight for it.
bool contradicts(const Json& requirement, const Json& ours) {
  if (requirement["key"] != kNamespaceLabel) return false;
  return std::ranges::any_of(ours.items(), [&](const Json& own) {
    return own["operator"] == "In" &&
           std::ranges::any_of(requirement["values"].items(), [&](const Json& ns) {
             return ns != "kube-system" && std::ranges::count(own["values"].items(), ns) != 0;
           });
  });
}

// The server records a selector's writers, but not each expression's.
std::string selector_writer(const Json& configuration, const Json& entry) {
  const std::string item = "k:" + Json{{"name", entry["name"]}}.dump();
  std::vector<std::string> writers;
  for (const Json& record : configuration["metadata"]["managedFields"].items()) {
    if (record["manager"] != "rootward" &&
        record["fieldsV1"]["f:webhooks"][item].contains("f:namespaceSelector")) {
      writers.push_back(rootward::detail::in_quotes(record["manager"].string_or("")));
    }
  }
  return writers.empty() ? "another writer" : rootward::detail::join(writers, " or ");
}

}  // namespace

rootward::detail::Rights configuration_rights(const Installation& installation, const Kind& kind) {
  const auto right = [&](std::vector<std::string> verbs, bool optional) {
    return Right{std::string(kind.group()), rootward::detail::lowercase(kind.name()) + "s",
                 std::move(verbs),          installation.key(kind).name,
                 Right::Scope::Cluster,     optional};
  };
  // A chart supplies the object, and only a cluster-scoped root owner can own it.
  return {right({"get", "list", "watch", "patch"}, false), right({"create", "delete"}, true)};
}

Object wanted_service(const Installation& installation, int port, const Json& target,
                      const Labels& selector) {
  const Json only{{"name", kPortName}, {"protocol", "TCP"}, {"port", port}, {"targetPort", target}};
  Object service = installation.empty_object(kServiceKind);
  service.set("spec",
              {{"type", "ClusterIP"}, {"selector", selector}, {"ports", Json::array({only})}});
  return service;
}

const Json& webhook_port_of(const Json& service) {
  const Json& ports = service["spec"]["ports"];
  std::size_t index = 0;
  while (index < ports.size() && ports[index]["name"] != kPortName) ++index;
  return ports[index];
}

void add_entries(Json& webhooks, const Hook& hook, const ApiResource& resource,
                 const Installation& installation, const Route& route) {
  const auto add = [&](std::string_view prefix, bool fail_open, const Json& namespaces) {
    const std::string path =
        fmt::format("{}{}", hook.path, fail_open && !hook.options.fail_open ? kFailOpenSuffix : "");
    webhooks.push_back({{"name", fmt::format("{}{}.rootward.io", prefix, hook.name)},
                        {"admissionReviewVersions", Json::array({"v1"})},
                        {"clientConfig", client_config(path, installation, route)},
                        {"rules", Json::array({rule_of(hook, resource)})},
                        {"matchPolicy", "Equivalent"},
                        {"namespaceSelector", namespaces},
                        {"objectSelector", hook.options.object_selector},
                        {"failurePolicy", fail_open ? "Ignore" : "Fail"},
                        {"sideEffects", "NoneOnDryRun"},
                        {"timeoutSeconds", hook.options.timeout.count()}});
  };
  Names scope(route.namespaces.begin(), route.namespaces.end());
  if (hook.internal) scope = {installation.ns};
  if (!resource.namespaced) scope.clear();  // the selector would also filter Namespaces
  // No namespace selector can exempt the Node that our Pods need.
  const bool fail_open = hook.options.fail_open || hook.kind.same_as({"v1", "Node"});
  const bool can_block_our_pods =
      (resource.namespaced || hook.kind.same_as({"v1", "Namespace"})) &&
      std::ranges::count(kGroupsThatOurPodsNeed, hook.kind.group()) != 0;
  if (fail_open || !can_block_our_pods) return add("", fail_open, namespace_selector("In", scope));

  Names exempt = exempt_namespaces(installation);
  if (scope.empty()) {
    add("", false, namespace_selector("NotIn", exempt));
  } else {
    std::erase_if(exempt, [&](const std::string& ns) { return scope.erase(ns) == 0; });
    if (!scope.empty()) add("", false, namespace_selector("In", scope));
  }
  if (!exempt.empty()) add("own.", true, namespace_selector("In", exempt));
}

std::vector<Json> entries_of(const Json& configuration, const Hook& hook,
                             const Installation& installation, const Route& route) {
  std::vector<Json> found;
  for (const Json& entry : configuration["webhooks"].items()) {
    const std::string path = path_of(entry);
    if (fmt::format(".{}", entry["name"].string_or(""))
            .ends_with(fmt::format(".{}.rootward.io", hook.name)) &&
        hook.answers(without_fail_open(path))) {
      found.emplace_back(entry).set("clientConfig", client_config(path, installation, route));
    }
  }
  return found;
}

bool calls(const Json& configuration, const std::string& path) {
  return std::ranges::any_of(configuration["webhooks"].items(), [&](const Json& entry) {
    return without_fail_open(path_of(entry)) == path;
  });
}

Exclusions keep_exclusions(Json& webhooks, const Json& configuration,
                           const Installation& installation) {
  Exclusions kept;
  const Json own_exclusion = namespace_selector("NotIn", exempt_namespaces(installation));
  const auto& stored = configuration["webhooks"].items();
  for (std::size_t i = 0; i < webhooks.size(); ++i) {
    const auto live = std::ranges::find_if(
        stored, [&](const Json& entry) { return entry["name"] == webhooks[i]["name"]; });
    if (live == stored.end()) continue;
    // In the stored order, since the writer may compare them in order too.
    const Json ours = webhooks[i]["namespaceSelector"]["matchExpressions"];
    std::vector<Json> missing = ours.items();
    Json merged = Json::array();
    for (const Json& requirement : (*live)["namespaceSelector"]["matchExpressions"].items()) {
      const bool wanted = std::erase(missing, requirement) != 0;
      const bool once_ours = requirement == own_exclusion["matchExpressions"][0];
      if (!wanted) {
        if (once_ours || !is_exclusion(requirement) || contradicts(requirement, ours)) continue;
        kept.emplace(requirement.dump(), selector_writer(configuration, *live));
      }
      merged.push_back(requirement);
    }
    for (Json& requirement : missing) merged.push_back(std::move(requirement));
    if (!merged.empty()) webhooks.edit(i).set({"namespaceSelector", "matchExpressions"}, merged);
  }
  return kept;
}

Json bundle_patch(const Object& configuration, const std::string& bundle) {
  Json patch = Json::array({{{"op", "replace"},
                             {"path", "/metadata/resourceVersion"},
                             {"value", configuration.resource_version()}}});
  for (std::size_t i = 0; i < configuration["webhooks"].size(); ++i) {
    patch.push_back({{"op", "add"},
                     {"path", fmt::format("/webhooks/{}/clientConfig/caBundle", i)},
                     {"value", base64_encode(bundle)}});
  }
  return patch;
}

bool holds_bundle(const Json& configuration, const std::string& bundle) {
  const Json encoded = base64_encode(bundle);
  return std::ranges::all_of(configuration["webhooks"].items(), [&](const Json& entry) {
    return entry["clientConfig"]["caBundle"] == encoded;
  });
}

}  // namespace rootward::admission::detail
