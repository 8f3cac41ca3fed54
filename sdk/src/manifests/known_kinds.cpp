#include "known_kinds.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/name_syntax.hpp"
#include "rootward/rollout/kinds.hpp"
#include "versions/definitions.hpp"

namespace rootward::detail {
namespace {

struct BuiltInKind {
  const char* group;
  const char* name;
  const char* plural;
  bool cluster_scoped = false;
};

constexpr BuiltInKind kBuiltInKinds[] = {
    {"", "Binding", "bindings"},
    {"", "ConfigMap", "configmaps"},
    {"", "Endpoints", "endpoints"},
    {"", "Event", "events"},
    {"", "LimitRange", "limitranges"},
    {"", "PersistentVolumeClaim", "persistentvolumeclaims"},
    {"", "Pod", "pods"},
    {"", "PodTemplate", "podtemplates"},
    {"", "ReplicationController", "replicationcontrollers"},
    {"", "ResourceQuota", "resourcequotas"},
    {"", "Secret", "secrets"},
    {"", "Service", "services"},
    {"", "ServiceAccount", "serviceaccounts"},
    {"", "ComponentStatus", "componentstatuses", true},
    {"", "Namespace", "namespaces", true},
    {"", "Node", "nodes", true},
    {"", "PersistentVolume", "persistentvolumes", true},
    {"admissionregistration.k8s.io", "MutatingAdmissionPolicy", "mutatingadmissionpolicies", true},
    {"admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding",
     "mutatingadmissionpolicybindings", true},
    {"admissionregistration.k8s.io", "MutatingWebhookConfiguration",
     "mutatingwebhookconfigurations", true},
    {"admissionregistration.k8s.io", "ValidatingAdmissionPolicy", "validatingadmissionpolicies",
     true},
    {"admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding",
     "validatingadmissionpolicybindings", true},
    {"admissionregistration.k8s.io", "ValidatingWebhookConfiguration",
     "validatingwebhookconfigurations", true},
    {"apiextensions.k8s.io", "CustomResourceDefinition", "customresourcedefinitions", true},
    {"apiregistration.k8s.io", "APIService", "apiservices", true},
    {"apps", "ControllerRevision", "controllerrevisions"},
    {"apps", "DaemonSet", "daemonsets"},
    {"apps", "Deployment", "deployments"},
    {"apps", "ReplicaSet", "replicasets"},
    {"apps", "StatefulSet", "statefulsets"},
    {"authentication.k8s.io", "SelfSubjectReview", "selfsubjectreviews", true},
    {"authentication.k8s.io", "TokenReview", "tokenreviews", true},
    {"authorization.k8s.io", "LocalSubjectAccessReview", "localsubjectaccessreviews"},
    {"authorization.k8s.io", "SelfSubjectAccessReview", "selfsubjectaccessreviews", true},
    {"authorization.k8s.io", "SelfSubjectRulesReview", "selfsubjectrulesreviews", true},
    {"authorization.k8s.io", "SubjectAccessReview", "subjectaccessreviews", true},
    {"autoscaling", "HorizontalPodAutoscaler", "horizontalpodautoscalers"},
    {"batch", "CronJob", "cronjobs"},
    {"batch", "Job", "jobs"},
    {"certificates.k8s.io", "CertificateSigningRequest", "certificatesigningrequests", true},
    {"coordination.k8s.io", "Lease", "leases"},
    {"discovery.k8s.io", "EndpointSlice", "endpointslices"},
    {"events.k8s.io", "Event", "events"},
    {"flowcontrol.apiserver.k8s.io", "FlowSchema", "flowschemas", true},
    {"flowcontrol.apiserver.k8s.io", "PriorityLevelConfiguration", "prioritylevelconfigurations",
     true},
    {"networking.k8s.io", "Ingress", "ingresses"},
    {"networking.k8s.io", "NetworkPolicy", "networkpolicies"},
    {"networking.k8s.io", "IngressClass", "ingressclasses", true},
    {"networking.k8s.io", "IPAddress", "ipaddresses", true},
    {"networking.k8s.io", "ServiceCIDR", "servicecidrs", true},
    {"node.k8s.io", "RuntimeClass", "runtimeclasses", true},
    {"policy", "PodDisruptionBudget", "poddisruptionbudgets"},
    {"rbac.authorization.k8s.io", "Role", "roles"},
    {"rbac.authorization.k8s.io", "RoleBinding", "rolebindings"},
    {"rbac.authorization.k8s.io", "ClusterRole", "clusterroles", true},
    {"rbac.authorization.k8s.io", "ClusterRoleBinding", "clusterrolebindings", true},
    {"resource.k8s.io", "ResourceClaim", "resourceclaims"},
    {"resource.k8s.io", "ResourceClaimTemplate", "resourceclaimtemplates"},
    {"resource.k8s.io", "DeviceClass", "deviceclasses", true},
    {"resource.k8s.io", "ResourceSlice", "resourceslices", true},
    {"scheduling.k8s.io", "PriorityClass", "priorityclasses", true},
    {"storage.k8s.io", "CSIStorageCapacity", "csistoragecapacities"},
    {"storage.k8s.io", "CSIDriver", "csidrivers", true},
    {"storage.k8s.io", "CSINode", "csinodes", true},
    {"storage.k8s.io", "StorageClass", "storageclasses", true},
    {"storage.k8s.io", "VolumeAttachment", "volumeattachments", true},
    {"storage.k8s.io", "VolumeAttributesClass", "volumeattributesclasses", true},
};

bool defines(const Json& crd, const Kind& kind) {
  return crd["spec"]["group"] == kind.group() && crd["spec"]["names"]["kind"] == kind.name();
}

const ExternalKind* find_external(const Kind& kind, const Settings& settings) {
  for (const ExternalKind& external : settings.general.manifests.external_kinds) {
    if (external.kind.same_as(kind)) return &external;
  }
  return nullptr;
}

KindNames names_in(const Json& crd) {
  const auto has_status = [](const Json& version) {
    return version["subresources"].contains("status");
  };
  return {crd["spec"]["names"]["plural"].as_string(), crd["spec"]["scope"] == "Cluster",
          std::ranges::any_of(crd["spec"]["versions"].items(), has_status)};
}

Kind first_kind_in(const Json& crd) {
  const Json& spec = crd["spec"];
  return {spec["group"].as_string() + "/" + spec["versions"][0]["name"].as_string(),
          spec["names"]["kind"].as_string()};
}

// `settings` without the definitions that someone else installs.
Settings with_own_definitions(const Settings& settings) {
  Settings own{.general = settings.general};
  for (const auto& [name, crd] : settings.versioned_definitions) {
    if (find_external(first_kind_in(crd), settings) == nullptr) {
      own.versioned_definitions.emplace(name, crd);
    }
  }
  for (const admission::Conversion& conversion : settings.conversions) {
    if (own.versioned_definitions.contains(conversion.crd)) own.conversions.push_back(conversion);
  }
  for (const auto& definition : settings.definitions) {
    const Kind& kind = definition.first;
    // A kind that only has a webhook may be anyone's, and our CRD would replace theirs.
    const auto is_for_it = [&](const ControllerSpec& spec) { return spec.kind.same_as(kind); };
    const auto has_it = [&](const auto& entry) { return defines(entry.second, kind); };
    if (find_external(kind, settings) == nullptr &&
        (std::ranges::any_of(settings.controllers, is_for_it) ||
         std::ranges::any_of(own.versioned_definitions, has_it))) {
      own.definitions.insert(definition);
    }
  }
  return own;
}

// As discovery matches: one of `names`, perhaps followed by .GROUP or .VERSION.GROUP.
bool is_spelling_of(const std::string& spelling, const Kind& kind, std::vector<std::string> names) {
  names.push_back(lowercase(kind.name()));
  return std::ranges::any_of(names, [&, text = lowercase(spelling)](const std::string& name) {
    return text == name || text == fmt::format("{}.{}", name, kind.group()) ||
           text == fmt::format("{}.{}.{}", name, kind.version(), kind.group());
  });
}

}  // namespace

std::optional<KindNames> built_in_names(const Kind& kind) {
  for (const BuiltInKind& known : kBuiltInKinds) {
    if (kind.group() == known.group && kind.name() == known.name) {
      return KindNames{known.plural, known.cluster_scoped};
    }
  }
  return {};
}

std::vector<Json> own_crds(const Settings& settings, const std::string& own_namespace) {
  const Settings own = with_own_definitions(settings);
  std::map<std::string, Json> by_name;
  for (const Json& crd : finished_crds(own, settings.general.name, own_namespace)) {
    by_name.emplace(crd["metadata"]["name"].as_string(), crd);
  }
  std::set<std::string> given;
  for (const Json& crd : settings.general.manifests.crds) {
    if (crd["kind"] != "CustomResourceDefinition" || !crd["metadata"]["name"].is_string()) {
      throw bad_input("each of manifests.crds must be a CustomResourceDefinition with a name");
    }
    // In either case, the one that won would drop the other's versions.
    const std::string& name = crd["metadata"]["name"].as_string();
    if (own.versioned_definitions.contains(name)) {
      throw bad_input(
          "convert() gives the CRD {} with all of its versions, so remove it from manifests.crds. "
          "To change it, use manifests.edit",
          in_quotes(name));
    }
    if (!given.insert(name).second && by_name.at(name) != crd) {
      throw bad_input("manifests.crds has {} twice. For several versions, call convert() instead",
                      in_quotes(name));
    }
    by_name[name] = crd;
  }
  std::vector<Json> crds;
  crds.reserve(by_name.size());
  for (auto& entry : by_name) crds.push_back(std::move(entry.second));
  return crds;
}

KindNames names_of(const Kind& kind, const Settings& settings) {
  if (const ExternalKind* external = find_external(kind, settings)) {
    if (!is_dns_label(external->plural)) {
      throw bad_input("{} is not a plural. Give the one that `kubectl api-resources` shows for {}",
                      in_quotes(external->plural), in_quotes(kind.name()));
    }
    return {external->plural, external->cluster_scoped};
  }
  for (const Json& crd : own_crds(settings)) {
    if (defines(crd, kind)) return names_in(crd);
  }
  if (const std::optional<KindNames> names = built_in_names(kind)) return *names;
  throw bad_input(
      "the plural and scope of {} in {} are unknown without a cluster. Check its spelling. Then "
      "add its CRD to OperatorOptions::manifests.crds, or add the kind and its plural to "
      "manifests.external_kinds if someone else installs it",
      in_quotes(kind.name()), in_quotes(kind.api_version()));
}

Kind kind_to_track(const std::string& spelling, const Settings& settings) {
  if (const std::optional<Kind> kind = rollout::built_in_kind_named(spelling)) return *kind;
  std::map<std::string, Kind> found;  // by KIND.GROUP
  const auto note = [&](const Kind& kind) {
    found.emplace(fmt::format("{}.{}", kind.name(), kind.group()), kind);
  };
  for (const BuiltInKind& known : kBuiltInKinds) {
    const std::string group = known.group;
    const Kind kind(group.empty() ? "v1" : group + "/v1", known.name);
    if (!rollout::spells(spelling, kind) && !is_spelling_of(spelling, kind, {known.plural}))
      continue;
    if (group.empty()) return kind;  // discovery prefers the core group too
    note(kind);
  }
  for (const ExternalKind& external : settings.general.manifests.external_kinds) {
    if (is_spelling_of(spelling, external.kind, {external.plural})) note(external.kind);
  }
  for (const Json& crd : own_crds(settings)) {
    const Json& spec = crd["spec"];
    std::vector<std::string> names{spec["names"]["plural"].as_string()};
    if (spec["names"].contains("singular")) names.push_back(spec["names"]["singular"].as_string());
    for (const Json& name : spec["names"]["shortNames"].items()) names.push_back(name.as_string());
    for (const Json& version : spec["versions"].items()) {
      const Kind kind(spec["group"].as_string() + "/" + version["name"].as_string(),
                      spec["names"]["kind"].as_string());
      if (is_spelling_of(spelling, kind, names)) note(kind);
    }
  }
  if (found.size() == 1) return found.begin()->second;
  if (found.empty()) {
    throw bad_input(
        "the plural and scope of the tracked kind {} are unknown without a cluster. Check its "
        "spelling. Then add the kind and its plural to OperatorOptions::manifests.external_kinds",
        in_quotes(spelling));
  }
  throw bad_input("the tracked kind {} could be {} or {}. Give its group", in_quotes(spelling),
                  in_quotes(found.begin()->first), in_quotes(found.rbegin()->first));
}

}  // namespace rootward::detail
