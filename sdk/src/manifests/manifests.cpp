#include "manifests.hpp"

#include <algorithm>
#include <cstdio>
#include <map>
#include <tuple>

#include "controller/reconcile_call.hpp"
#include "deployment.hpp"
#include "grants.hpp"
#include "known_kinds.hpp"
#include "rootward/admission/detail/registration_needs.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/name_syntax.hpp"
#include "rootward/kube/log.hpp"
#include "yaml.hpp"

namespace rootward::detail {
namespace {

constexpr const char* kRbacGroup = "rbac.authorization.k8s.io";

// The rules for each namespace, with "" for the cluster.
std::map<std::string, Json> rules_by_namespace(const std::set<Grant>& grants) {
  std::map<std::string, Json> rules;
  const Grant* last = nullptr;
  for (const Grant& grant : grants) {
    const auto subject = [](const Grant& of) {
      return std::tie(of.ns, of.group, of.resource, of.name);
    };
    Json& list = rules.try_emplace(grant.ns, Json::array()).first->second;
    if (last == nullptr || subject(*last) != subject(grant)) {
      Json rule = {{"apiGroups", Json::array({grant.group})},
                   {"resources", Json::array({grant.resource})}};
      if (!grant.name.empty()) rule.set("resourceNames", Json::array({grant.name}));
      list.push_back(std::move(rule));
    }
    list.edit(list.size() - 1).edit("verbs").push_back(grant.verb);
    last = &grant;
  }
  return rules;
}

std::string chosen_namespace(const OperatorOptions& general) {
  if (!general.manifests.ns.empty()) return general.manifests.ns;
  // Whoever can run Pods in our namespace has our rights, so never pick one of several.
  return general.namespaces.size() == 1 && !general.all_namespaces ? general.namespaces[0] : "";
}

void check_installation_name(const std::string& name) {
  if (is_dns_label(name) && name != "default") return;
  throw bad_input(
      "{} cannot name an account and a Deployment. Give --name with at most 63 lower-case letters, "
      "digits and dashes, other than \"default\"",
      in_quotes(name));
}

std::string installation_namespace(const OperatorOptions& general) {
  const std::string chosen = chosen_namespace(general);
  if (chosen.empty()) return "default";
  check_namespace(chosen);
  return chosen;
}

// A CRD that calls a webhook which nobody serves makes its kind unusable.
void check_conversions(const Settings& settings) {
  const OperatorOptions& general = settings.general;
  if (settings.conversions.empty() || !general.webhooks.url.empty()) return;
  check_installation_name(general.name);
  if (!serves_webhooks(settings)) {
    throw bad_input("the CRD {} needs the conversion webhook. Leave out --webhook-bind-address=0",
                    in_quotes(settings.conversions.front().crd));
  }
  webhook_port_in_pod(settings);
}

void add_installation(std::vector<Object>& objects, const Settings& settings,
                      const std::vector<std::string>& arguments) {
  const OperatorOptions& general = settings.general;
  check_installation_name(general.name);
  const std::string own = installation_namespace(general);

  // If nothing has to name our namespace, kubectl's --namespace may choose it.
  const std::string unnamed = "(ours)";
  const bool movable = chosen_namespace(general).empty() && settings.conversions.empty() &&
                       std::ranges::all_of(grants_for(settings, unnamed),
                                           [&](const Grant& grant) { return grant.ns == unnamed; });
  const std::string home = movable ? "" : own;
  const auto add = [&](const Kind& kind, const Key& key) -> Object& {
    Object& object = objects.emplace_back(empty_object(kind, key));
    object.set({"metadata", "labels"}, operator_labels(general.name));
    return object;
  };

  add({"v1", "ServiceAccount"}, {home, general.name});
  Json account = {{"kind", "ServiceAccount"}, {"name", general.name}};
  if (!movable) account.set("namespace", own);
  for (const auto& [ns, rules] : rules_by_namespace(grants_for(settings, own))) {
    // Installations in several namespaces must not share a role.
    const Key key = ns == own ? Key{home, general.name} : Key{ns, general.name + "." + own};
    const Kind role(fmt::format("{}/v1", kRbacGroup), ns.empty() ? "ClusterRole" : "Role");
    add(role, key).set("rules", rules);
    add({role.api_version(), role.name() + "Binding"}, key)
        .set("roleRef", {{"apiGroup", kRbacGroup}, {"kind", role.name()}, {"name", key.name}})
        .set("subjects", Json::array({account}));
  }
  if (serves_webhooks(settings)) {
    const auto needs = admission::detail::registration_needs({own, general.name}, settings.webhooks,
                                                             settings.guards, general.webhooks);
    objects.insert(objects.end(), needs.placeholders.begin(), needs.placeholders.end());
  }
  add({"apps/v1", "Deployment"}, {home, general.name})
      .set("spec", deployment_spec(settings, arguments));
}

}  // namespace

void add_print_flags(Flags& flags, PrintRequest& request) {
  flags.add("print-manifests", request.manifests,
            "Print the CRDs, account, roles and Deployment as YAML, and exit. The Deployment gets "
            "the other flags");
  flags.add("print-crds", request.crds, "Print only the CRDs, and exit");
  flags.add("manifests-image", request.image, "The image in the printed Deployment", {0, "IMAGE"});
  flags.add("manifests-namespace", request.ns, "Where the printed Deployment runs",
            {0, "NAME", "that of --namespace, if it names one"});
}

bool is_passed_on(std::string_view flag) {
  return !flag.starts_with("print-") && !flag.starts_with("manifests-") && flag != "kubeconfig" &&
         flag != "context";
}

std::vector<Object> manifests_for(Settings settings, const PrintRequest& request) {
  ManifestOptions& options = settings.general.manifests;
  if (!request.image.empty()) options.image = request.image;
  if (!request.ns.empty()) options.ns = request.ns;
  std::vector<Object> objects;
  check_conversions(settings);
  for (Json& crd : own_crds(settings, installation_namespace(settings.general))) {
    objects.emplace_back(std::move(crd));
  }
  if (request.manifests) add_installation(objects, settings, request.arguments);
  if (objects.empty()) {
    throw bad_input("there is no CRD. Reconcile a type, or set OperatorOptions::manifests.crds");
  }
  if (options.edit) std::ranges::for_each(objects, options.edit);
  return objects;
}

void print_manifests(const Settings& settings, const PrintRequest& request) {
  std::vector<Object> objects;
  std::string text;
  try {
    objects = manifests_for(settings, request);
    for (const Object& object : objects) text += "---\n" + to_yaml(object);
  } catch (const Error& error) {
    throw bad_input("cannot print the manifests: {}", error.what());
  }
  const bool mounts =
      !settings.metrics.cert_path.empty() || !settings.general.webhooks.certificates.path.empty();
  if (request.manifests && mounts &&
      objects.back()["spec"]["template"]["spec"]["volumes"].empty()) {
    log::warning("the Deployment has no volume for your certificate. Add one in manifests.edit");
  }
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) != 0) {
    throw bad_input("cannot write the manifests to standard output");
  }
}

}  // namespace rootward::detail
