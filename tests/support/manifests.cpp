#include "tests/support/manifests.hpp"

#include <fmt/core.h>
#include "rootward/base/strings.hpp"

namespace rootward::testing {
namespace {

Json with(Json object, const Json& more) {
  for (const auto& [name, value] : more.members()) object.set(name, value);
  return object;
}

Json variables(const WorkloadOptions& options) {
  auto env = Json::array();
  const auto add_field = [&](const char* name, const char* path) {
    if (!options.downward_api || options.env.contains(name)) return;
    env.push_back({{"name", name}, {"valueFrom", {{"fieldRef", {{"fieldPath", path}}}}}});
  };
  add_field("POD_NAME", "metadata.name");
  add_field("POD_NAMESPACE", "metadata.namespace");
  add_field("POD_UID", "metadata.uid");
  for (const auto& [name, value] : options.env) env.push_back({{"name", name}, {"value", value}});
  return env;
}

Json probes(const WorkloadOptions& options) {
  const auto http = [](const char* path, Json timing) {
    return timing.set("httpGet", {{"path", path}, {"port", 8080}});
  };
  Json all;
  if (options.readiness_probe) {
    // The stand-in really sends a process its httpGet probes, and lets any other kind pass.
    const bool process = !options.command.empty() || options.image.starts_with(images::kProcess);
    all.set("readinessProbe",
            process ? Json{{"exec", {{"command", Json::array({"true"})}}}} : http("/readyz", {}));
  }
  if (options.image.starts_with(images::kSlowStart)) {
    all.set("startupProbe", http("/healthz", {{"periodSeconds", 5}, {"failureThreshold", 120}}));
  }
  if (options.image.starts_with(images::kKilledByLiveness)) {
    all.set("livenessProbe", http("/healthz", {{"periodSeconds", 1}, {"failureThreshold", 3}}));
  }
  return all;
}

Json workload(const Kind& kind, std::string_view name, const WorkloadOptions& options, Json spec) {
  const auto pods = pod_template(name, options);
  spec.set({"selector", "matchLabels"}, pods["metadata"]["labels"]);
  spec.set("template", pods);
  return with(named(kind, name), {{"spec", with(std::move(spec), options.spec)}});
}

}  // namespace

Json pod_template(std::string_view name, const WorkloadOptions& options) {
  Json container = with({{"name", "main"}, {"image", options.image}}, probes(options));
  if (!options.command.empty() && !options.image.starts_with(images::kProcess)) {
    container.set("image", images::kProcess);
  }
  for (const auto& word : options.command) container.edit("command").push_back(word);
  if (auto env = variables(options); !env.empty()) container.set("env", std::move(env));

  Json spec{{"containers", Json::array({with(container, options.container)})}};
  if (options.image.starts_with(images::kCrashingInit) ||
      options.image.starts_with(images::kSlowInit)) {
    spec.edit("initContainers").push_back({{"name", "init"}, {"image", options.image}});
  }
  if (!options.service_account.empty()) spec.set("serviceAccountName", options.service_account);

  Json metadata{{"labels", options.labels.empty() ? Json{{"app", name}} : Json(options.labels)}};
  if (!options.pod_annotations.empty()) metadata.set("annotations", options.pod_annotations);
  return {{"metadata", metadata}, {"spec", with(spec, options.pod_spec)}};
}

Json pod(std::string_view name, const WorkloadOptions& options) {
  auto object = with(named(kinds::kPod, name), pod_template(name, options));
  object.set({"metadata", "name"}, name);
  return object;
}

Json deployment(std::string_view name, const WorkloadOptions& options) {
  return workload(kinds::kDeployment, name, options, {{"replicas", options.replicas}});
}

Json stateful_set(std::string_view name, const WorkloadOptions& options) {
  return workload(kinds::kStatefulSet, name, options,
                  {{"replicas", options.replicas}, {"serviceName", name}});
}

Json daemon_set(std::string_view name, const WorkloadOptions& options) {
  return workload(kinds::kDaemonSet, name, options, {});
}

Json replica_set(std::string_view name, const WorkloadOptions& options) {
  return workload(kinds::kReplicaSet, name, options, {{"replicas", options.replicas}});
}

Json crd(const Kind& kind, Scope scope) {
  const auto plural = detail::lowercase(kind.name()) + "s";
  const Json anything{{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}};
  const Json version{{"name", kind.version()},
                     {"served", true},
                     {"storage", true},
                     {"subresources", {{"status", Json()}}},
                     {"schema", {{"openAPIV3Schema", anything}}}};
  const Json spec{{"group", kind.group()},
                  {"scope", scope == Scope::Cluster ? "Cluster" : "Namespaced"},
                  {"names", {{"kind", kind.name()}, {"plural", plural}}},
                  {"versions", Json::array({version})}};
  return with(named({"apiextensions.k8s.io/v1", "CustomResourceDefinition"},
                    fmt::format("{}.{}", plural, kind.group())),
              {{"spec", spec}});
}

Json named(const Kind& kind, std::string_view name) {
  return {
      {"apiVersion", kind.api_version()}, {"kind", kind.name()}, {"metadata", {{"name", name}}}};
}

Json owned_by(Json object, const Object& owner) {
  object.set({"metadata", "ownerReferences"},
             Json::array({controller_reference({owner.kind(), owner.name(), owner.uid()})}));
  return object;
}

}  // namespace rootward::testing
