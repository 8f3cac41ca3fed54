// Kinds as people type them.
#include <algorithm>
#include <array>

#include "rootward/base/strings.hpp"
#include "rootward/rollout/kinds.hpp"

namespace rootward::rollout {
namespace {

constexpr auto kShortNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cj", "cronjob"},
    {"cm", "configmap"},
    {"crd", "customresourcedefinition"},
    {"crds", "customresourcedefinition"},
    {"dc", "deploymentconfig"},
    {"deploy", "deployment"},
    {"ds", "daemonset"},
    {"hpa", "horizontalpodautoscaler"},
    {"ing", "ingress"},
    {"netpol", "networkpolicy"},
    {"ns", "namespace"},
    {"pdb", "poddisruptionbudget"},
    {"po", "pod"},
    {"pv", "persistentvolume"},
    {"pvc", "persistentvolumeclaim"},
    {"rc", "replicationcontroller"},
    {"rs", "replicaset"},
    {"sa", "serviceaccount"},
    {"sts", "statefulset"},
    {"svc", "service"},
});

// Custom resources end in .k8s.io too, as Gateway API's do.
constexpr auto kDottedBuiltInGroups = std::to_array<std::string_view>({
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "rbac.authorization.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
});

bool is_name_of(const std::string& word, const std::string& singular) {
  const std::pair<std::string_view, std::string_view> short_name{word, singular};
  return word == singular || word == singular + "s" ||
         ((singular.ends_with('s') || singular.ends_with('x') || singular.ends_with('h')) &&
          word == singular + "es") ||
         (singular.ends_with('y') && word == singular.substr(0, singular.size() - 1) + "ies") ||
         std::ranges::count(kShortNames, short_name) > 0;
}

}  // namespace

bool is_custom_resource(const Kind& kind) {
  return rootward::detail::contains(kind.group(), ".") &&
         std::ranges::count(kDottedBuiltInGroups, kind.group()) == 0;
}

bool spells(std::string_view spelling, const Kind& kind) {
  const std::string text = rootward::detail::lowercase(spelling);
  const std::size_t dot = text.find('.');
  if (!is_name_of(text.substr(0, dot), rootward::detail::lowercase(kind.name()))) return false;
  if (dot == std::string::npos) return true;
  const std::string rest = text.substr(dot + 1);
  const std::string group(kind.group());
  return rest == group || rest == std::string(kind.version()) + "." + group;
}

std::optional<Kind> built_in_kind_named(std::string_view spelling) {
  for (const auto* kinds : {&workload_kinds(), &other_built_in_kinds()}) {
    for (const Kind& kind : *kinds) {
      if (spells(spelling, kind)) return kind;
    }
  }
  return {};
}

}  // namespace rootward::rollout
