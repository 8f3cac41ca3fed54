#include "grants.hpp"

#include <algorithm>
#include <array>

#include "election/lease_state_machine.hpp"
#include "known_kinds.hpp"
#include "rootward/admission/detail/registration_needs.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/name_syntax.hpp"
#include "rootward/metrics/detail/rights.hpp"
#include "rootward/rollout/detail/rights.hpp"
#include "rootward/rollout/kinds.hpp"
#include "versions/definitions.hpp"

namespace rootward::detail {
namespace {

using Namespaces = std::vector<std::string>;

void check_permission(const Permission& permission) {
  constexpr std::array kVerbs{
      "get",  "list",     "watch",       "create", "update",  "patch", "delete", "deletecollection",
      "bind", "escalate", "impersonate", "use",    "approve", "sign",  "attest"};
  const std::string subject = "the permission for " + in_quotes(permission.kind.name());
  if (permission.verbs.empty()) throw bad_input("{} needs a verb, such as get", subject);
  for (const std::string& verb : permission.verbs) {
    if (std::ranges::find(kVerbs, verb) != kVerbs.end()) continue;
    throw bad_input("{} has the verb {}. Choose from {}", subject, in_quotes(verb),
                    join({kVerbs.begin(), kVerbs.end()}, ", "));
  }
  if (!permission.subresource.empty() && !is_dns_label(permission.subresource)) {
    throw bad_input("{} has the subresource {}. Give one name, such as status", subject,
                    in_quotes(permission.subresource));
  }
  if (!permission.ns.empty()) check_namespace(permission.ns);
}

class GrantCollector {
 public:
  GrantCollector(const Settings& settings, const std::string& own_namespace)
      : settings_(settings), own_(own_namespace), watched_(settings.general.namespaces) {
    if (watched_.empty()) watched_ = {own_};
    if (settings.general.all_namespaces) watched_ = {""};
  }

  // `places`, if there are any, replace the namespaces that each right's scope stands for.
  void add(const Rights& rights, const Namespaces& places = {}) {
    for (const Right& right : rights) {
      if (right.optional) continue;
      for (const std::string& ns : namespaces_of(right, places)) {
        for (const std::string& verb : right.verbs) {
          grants_.insert({ns, right.group, right.resource, right.name, verb});
        }
      }
    }
  }

  void add_controller(ControllerSpec spec) {
    for (const Watched& watched : std::exchange(spec.options.watches, {})) {
      add({watch_right(watched.kind, plural(watched.kind))}, watched.namespaces);
    }
    for (const Owned& child : spec.options.children) {
      add({child_right(child.kind, plural(child.kind))}, child.namespaces);
    }
    const KindNames names = names_of(spec.kind, settings_);
    Rights rights = controller_rights(spec, [this](const Kind& kind) { return plural(kind); });
    std::erase_if(rights, [&](const Right& right) {
      return !names.has_status && right.resource == names.plural + "/status";
    });
    add(rights);
    // The server takes Events about a cluster-scoped object only in "default".
    add({event_right(true)}, names.cluster_scoped ? Namespaces{"default"} : Namespaces());
    if (names.cluster_scoped && writes_rollout_events()) {
      add({{"", "events", {"list"}}}, {"default"});  // to find those that were written already
    }
  }

  void add_rollouts() {
    add(rollout::detail::tracker_rights());
    if (!settings_.tracks_rollouts) return;
    if (writes_rollout_events()) add({event_right(false)});
    for (const rollout::CustomKind& custom : settings_.rollouts.custom_kinds) {
      add({watch_right(custom.kind, plural(custom.kind))});
    }
    for (const std::string& spelling : settings_.rollouts.track) {
      const Kind kind = kind_to_track(spelling, settings_);
      const std::string group(kind.group());
      add(rollout::detail::tracked_kind_rights(group, plural(kind)));
      if (names_of(kind, settings_).cluster_scoped && writes_rollout_events()) {
        add({{"", "events", {"create", "list"}}}, {"default"});
      }
      if (rollout::is_custom_resource(kind)) tracked_crds_.push_back(plural(kind) + "." + group);
    }
  }

  // Call it last. Tracking works without these, so they are not worth a ClusterRole of their own.
  void add_tracked_crds() {
    if (std::ranges::none_of(grants_, [](const Grant& grant) { return grant.ns.empty(); })) return;
    for (const std::string& crd : tracked_crds_) {
      add({{"apiextensions.k8s.io", "customresourcedefinitions", {"get"}, crd}}, {""});
    }
  }

  void add_permission(const Permission& permission) {
    check_permission(permission);
    std::string resource = plural(permission.kind);
    if (!permission.subresource.empty()) resource += "/" + permission.subresource;
    const Namespaces places = !permission.ns.empty() ? Namespaces{permission.ns}
                              : permission.scope == Permission::Scope::Watched ? watched_
                              : permission.scope == Permission::Scope::Cluster ? Namespaces{""}
                                                                               : Namespaces{own_};
    add({{std::string(permission.kind.group()), resource, permission.verbs, permission.name}},
        places);
  }

  std::set<Grant> without_repeats() const {
    std::set<Grant> kept = grants_;
    std::erase_if(kept, [this](const Grant& grant) {
      const auto covered_by = [&](const std::string& ns, const std::string& name) {
        const Grant wider{ns, grant.group, grant.resource, name, grant.verb};
        return wider != grant && grants_.contains(wider);
      };
      return covered_by(grant.ns, "") || covered_by("", grant.name) || covered_by("", "");
    });
    return kept;
  }

 private:
  bool writes_rollout_events() const {
    return settings_.tracks_rollouts && settings_.rollouts.events;
  }

  // It also notes the kind's scope, for add().
  std::string plural(const Kind& kind) {
    const KindNames names = names_of(kind, settings_);
    if (names.cluster_scoped) cluster_scoped_.emplace(kind.group(), names.plural);
    return names.plural;
  }

  Namespaces namespaces_of(const Right& right, const Namespaces& places) const {
    const std::string parent = right.resource.substr(0, right.resource.find('/'));
    if (right.scope == Right::Scope::Cluster || cluster_scoped_.contains({right.group, parent})) {
      return {""};
    }
    if (!places.empty()) return places;
    return right.scope == Right::Scope::Watched ? watched_ : Namespaces{own_};
  }

  const Settings& settings_;
  std::string own_;
  Namespaces watched_;
  std::set<std::pair<std::string, std::string>> cluster_scoped_;  // groups and plurals
  std::vector<std::string> tracked_crds_;
  std::set<Grant> grants_;
};

}  // namespace

bool serves_webhooks(const Settings& settings) {
  return (!settings.webhooks.empty() || settings.guards || !settings.conversions.empty()) &&
         settings.general.webhooks.bind_address != "0";
}

bool serves_metrics(const Settings& settings) {
  return settings.exposes_metrics && settings.metrics.bind_address != "0";
}

std::set<Grant> grants_for(const Settings& settings, const std::string& own_namespace) {
  const OperatorOptions& general = settings.general;
  const Key ours{own_namespace, general.name};
  GrantCollector all(settings, own_namespace);
  for (const ControllerSpec& spec : settings.controllers) all.add_controller(spec);
  if (settings.tracks_rollouts || (settings.guards && serves_webhooks(settings))) {
    all.add_rollouts();
  }
  if (general.leader_elect) {
    all.add(election_rights(general.name),
            {general.lease_namespace.empty() ? own_namespace : general.lease_namespace});
  }
  if (const MetricsOptions& wanted = settings.metrics; settings.exposes_metrics) {
    const bool served = serves_metrics(settings);
    all.add(metrics::metrics_rights(ours, {.service = served && wanted.service,
                                           .monitor = wanted.service_monitor,
                                           .secure = served && wanted.serve && wanted.secure,
                                           .own_certificate = wanted.cert_path.empty()}));
  }
  if (serves_webhooks(settings)) {
    all.add(admission::detail::registration_needs(ours, settings.webhooks, settings.guards,
                                                  general.webhooks)
                .rights);
    all.add(conversion_rights(settings));
  }
  for (const Permission& permission : general.manifests.permissions) all.add_permission(permission);
  all.add_tracked_crds();
  return all.without_repeats();
}

}  // namespace rootward::detail
