#include "registrar.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"
#include "rootward/http/url.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/ownerref/detail/pod_identity.hpp"

namespace rootward::admission::detail {
namespace {

using managed::has_labels;
using managed::kManagedByLabel;

CertificateOptions certificate_options(const ServingOptions& serving) {
  CertificateOptions options = serving.certificates;
  // With nothing to publish, a new CA has nothing to wait for.
  if (!serving.register_webhooks) options.overlap = Duration::zero();
  return options;
}

// Whether a chart or the like made this configuration for us to fill in, so that it is deleted with
// the rest. Helm puts its own name in the manager's label, whatever a chart says.
bool is_placeholder(const std::optional<Object>& configuration, std::string_view name) {
  const Labels ours = managed::managed_labels(name);
  Labels named = ours;
  named.erase(kManagedByLabel);
  return configuration && has_labels(configuration->labels(), named) &&
         !has_labels(configuration->labels(), ours);
}

// Every account may ask this, so it leaves no forbidden request in the audit log.
bool may_read_configuration(const Client& client, const Kind& kind, const std::string& name) {
  Json review = {{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SelfSubjectAccessReview"}};
  review.set({"spec", "resourceAttributes"},
             {{"group", kind.group()},
              {"resource", rootward::detail::lowercase(kind.name()) + "s"},
              {"name", name},
              {"verb", "get"}});
  return client.create(review)["status"]["allowed"] == true;
}

}  // namespace

Registrar::Registrar(const Client& client, const std::vector<Hook>& hooks,
                     const ServerOptions& options)
    : hooks_(hooks),
      options_(options),
      stop_(client.stop_token()),
      client_(client.with_stop(stop_.get_token())),
      in_pod_(ownerref::pod_identity().has_value()),
      installation_{options.name, ownerref::own_namespace(client)},
      syncer_(client_, {options.name, options.stop_at_kind, options.serving.recheck}),
      certificate_(certificate_options(options.serving), certificates::Server::Webhook),
      upgrade_(client_, options.serving.drain),
      reachability_(3 * options.serving.recheck) {
  for (const Conversion& conversion : options.conversions)
    definitions_.emplace_back(conversion, syncer_);
}

void Registrar::start(int port) {
  port_ = port;
  thread_ = std::jthread([this] { run(); });
}

void Registrar::run() {
  const auto other_change = [this] {
    bool changed = false;
    for (CrdKeeper& keeper : definitions_) changed |= keeper.take_change();
    return changed || upgrade_.has_just_settled() || certificate_.files_changed();
  };
  while (!stop_.stop_requested()) {
    bool registered = false;
    syncer_.begin();
    upgrade_.begin({});
    checkable_ = false;
    try {
      syncer_.report(certificate_.reload_files(host()));
      registered = options_.serving.register_webhooks && register_all();
    } catch (const std::exception& error) {
      syncer_.report(fmt::format("cannot register the webhooks: {}", error.what()));
    }
    syncer_.report(reachability_.problem(route(), port_));
    std::vector<std::string> problems = syncer_.finish({{"for", "webhooks"}});
    {
      const std::lock_guard lock(mutex_);
      status_.tried = true;
      status_.registered = registered;
      status_.problems = std::move(problems);
    }
    // After the status is set, since it cannot succeed before a replica is ready.
    check_reachability();
    const bool failed = !registered || reachability_.reachable() == false;
    syncer_.waiter().wait(options_.serving.register_webhooks && failed, other_change);
  }
}

void Registrar::check_reachability() {
  if (hooks_.empty() || !hooks_.back().internal) return;
  if (checkable_ == true) {
    reachability_.check(client_, hooks_.back(), installation_);
  } else if (!syncer_.interrupted()) {
    reachability_.assume(checkable_);
  }
  const std::lock_guard lock(mutex_);
  status_.reachable = reachability_.reachable();
}

Route Registrar::route() const {
  return {options_.serving.url, service_port_.value_or(port_), bundle(), options_.namespaces};
}

bool Registrar::register_all() {
  complete_ = true;
  if (in_pod_) syncer_.attempt([this] { syncer_.find_owners(); });
  const auto& name = syncer_.name();
  if (!name) return false;
  if (!name->stable()) {
    syncer_.report(fmt::format("the webhooks need a name that outlasts an upgrade: give --name. {}",
                               syncer_.chain()->message()));
    return false;
  }
  installation_.name = name->text();
  upgrade_.begin(syncer_.chain());

  sync_secret();
  if (!certificate_.expiry()) return false;
  bool routed = !options_.serving.url.empty();
  if (!routed && syncer_.chain()) syncer_.attempt([&] { routed = sync_service(); });

  bool mutates = false;
  bool validates = false;
  const std::string before = bundle();
  // First, since the API server may need a conversion to answer anything about the kind.
  bool converts = true;
  for (CrdKeeper& keeper : definitions_) {
    bool trusted = false;
    syncer_.attempt([&] { trusted = sync_definition(keeper, routed); });
    converts = converts && trusted;
  }
  syncer_.attempt([&] { mutates = sync_configuration(kMutatingKind, mutating_, routed); });
  syncer_.attempt([&] { validates = sync_configuration(kValidatingKind, validating_, routed); });
  const bool published = converts && mutates && validates && bundle() == before;
  certificate_.published(published ? before : "");
  if (!routed) checkable_ = false;
  return published && routed && complete_;
}

// The name that the API server will check; empty while unknown.
std::string Registrar::host() const {
  const ServingOptions& serving = options_.serving;
  if (!serving.url.empty()) return http::Url::parse(serving.url).address.host;
  if (installation_.name.empty() || !serving.register_webhooks) return {};
  return fmt::format("{}.{}.svc", installation_.key(kServiceKind).name, installation_.ns);
}

std::optional<Object> Registrar::fetch(const Kind& kind) {
  return syncer_.waiter().get_and_follow(kind, installation_.key(kind));
}

void Registrar::follow(const Kind& kind, const std::optional<Object>& object) {
  syncer_.waiter().follow(kind, installation_.key(kind), managed::version_of(object));
}

bool Registrar::sync_secret() {
  return certificate_.sync_secret(syncer_, installation_.ns, host());
}

// Whether another replica wrote it, and our Pod has an old template. Unlike ObjectWriter's memory
// of being superseded, this survives a restart of our container.
bool Registrar::written_by_newer_replica(const std::optional<Object>& live) {
  const auto writer = live ? managed::writer_of(*live) : std::nullopt;
  return writer && syncer_.chain() && *writer != syncer_.chain()->start().name() &&
         upgrade_.is_outdated();
}

// An outdated replica overwrites ours when it finds the object deleted, and creates it again.
bool Registrar::overwritten_by_older_replica(const std::optional<ObjectWriter::Outcome>& outcome) {
  return outcome && outcome->state == ObjectWriter::State::Superseded &&
         upgrade_.is_newer_than(managed::writer_of(*outcome->object).value_or(""));
}

// Whether a Service of ours is there.
bool Registrar::sync_service() {
  const auto live = fetch(kServiceKind);
  Json target = port_;
  if (live && syncer_.has_our_labels(*live)) {
    // The configurations cannot follow a new number in the same instant.
    const Json& port = webhook_port_of(*live);
    if (port.contains("port")) service_port_ = static_cast<int>(port["port"].int_or(0));
    if (port["targetPort"] != target) {
      if (written_by_newer_replica(live)) return true;
      // Only a name can lead to the old Pods' port and to the new ones' at once.
      const std::string name = upgrade_.has_other_versions() ? upgrade_.port_name(port_) : "";
      if (!name.empty()) target = name;
    }
  }
  const auto sync = [&] {
    return syncer_.sync_service(service_, live, false, [&](const Labels& selector) {
      return wanted_service(installation_, route().port, target, selector);
    });
  };
  auto outcome = sync();
  if (overwritten_by_older_replica(outcome)) {
    service_ = {};
    outcome = sync();
  }
  if (!outcome) {
    syncer_.report_foreign(*live);
    return false;
  }
  follow(kServiceKind, outcome->object);
  return outcome->object.has_value();
}

// The API server converts to a version that is no longer served, but calls nothing for one that
// was removed, and discovery cannot tell the two apart. So the served version gets an entry too.
void Registrar::add_served_version(Json& webhooks, const Hook& hook, const ApiResource& served) {
  syncer_.report(
      fmt::format("the cluster serves {} in {} but not in {}, so the webhook {} is also sent that "
                  "version. Serve its own, or upgrade the operator",
                  printable(hook.kind.name()), printable(served.kind.api_version()),
                  printable(hook.kind.api_version()), hook.name));
  const bool has_own_webhook = std::ranges::any_of(hooks_, [&](const Hook& other) {
    return other.kind == served.kind && !other.mutator == !hook.mutator &&
           other.options.subresource == hook.options.subresource;
  });
  if (has_own_webhook) return;
  Hook stand_in = hook;
  stand_in.kind = served.kind;
  stand_in.name = "served." + hook.name;
  add_entries(webhooks, stand_in, served, installation_, route());
}

void Registrar::add_hook(Json& webhooks, const Hook& hook, const Json& live) {
  const auto leave_as_it_is = [&] {
    complete_ = false;
    for (Json& entry : entries_of(live, hook, installation_, route())) {
      webhooks.push_back(std::move(entry));
    }
  };
  if (calls(live, hook.path)) registered_paths_.insert(hook.path);
  if (!registered_paths_.contains(hook.path) && upgrade_.has_other_versions()) {
    if (hook.internal) {
      checkable_.reset();
    } else {
      syncer_.report(
          fmt::format("the new webhook {} is registered once the upgrade has replaced the old "
                      "Pods, which do not serve it",
                      hook.name));
    }
    return leave_as_it_is();
  }

  // Only a custom kind's versions can change while the API server runs.
  if (rootward::detail::contains(hook.kind.group(), ".")) {
    rootward::detail::forget_resource(client_, hook.kind);
  }
  const auto resource = client_.find_resource(hook.kind);
  if (!resource) {
    syncer_.report(
        fmt::format("the webhook {} waits for the cluster to serve {} in {}. Install its "
                    "CustomResourceDefinition",
                    hook.name, printable(hook.kind.name()), printable(hook.kind.api_version())));
    return leave_as_it_is();  // so that the kind is checked from the moment that it is back
  }
  add_entries(webhooks, hook, *resource, installation_, route());
  if (resource->kind == hook.kind) return;
  add_served_version(webhooks, hook, *resource);
  rootward::detail::forget_resource(client_, resource->kind);
}

Json Registrar::entries(const Kind& kind, const Json& live) {
  Json webhooks = Json::array();
  for (const Hook& hook : hooks_) {
    if (static_cast<bool>(hook.mutator) == (kind == kMutatingKind)) add_hook(webhooks, hook, live);
  }
  // Not one of problems(): on some platforms they are there for good.
  Exclusions kept = keep_exclusions(webhooks, live, installation_);
  Exclusions& known = exclusions_[kind.name()];
  for (const auto& [expression, writer] : kept) {
    if (known.contains(expression)) continue;
    log::warning(
        fmt::format(
            "{} added {} to a namespaceSelector of {} {}. It is kept, so the webhook is not called "
            "for the namespaces that it excludes. Remove it if they should be checked",
            writer, printable(expression), kind.name(), installation_.key(kind).name),
        {{"for", "webhooks"}});
  }
  known = std::move(kept);
  return webhooks;
}

// Whether the definition trusts our bundle, or does not call us.
bool Registrar::sync_definition(CrdKeeper& keeper, bool routed) {
  const std::optional<Object> live = keeper.fetch(installation_, route());
  if (!live) return true;
  // As for a configuration, the Secret is read after the object that it is published in.
  if (!routed || (!CrdKeeper::trusts(*live, bundle()) && !sync_secret())) return false;
  Route wanted = route();
  // cert-manager would put its own bundle back.
  if (certificate_.mounted() && live->annotation("cert-manager.io/inject-ca-from"))
    wanted.ca_bundle.clear();
  return keeper.sync(*live, installation_, wanted);
}

// Whether each webhook of this kind that is registered trusts our bundle.
bool Registrar::sync_configuration(const Kind& kind, ObjectWriter& writer, bool routed) {
  const bool needed = std::ranges::any_of(hooks_, [&](const Hook& hook) {
    return static_cast<bool>(hook.mutator) == (kind == kMutatingKind);
  });
  std::optional<Object> live;
  try {
    // An operator that only converts seldom has this right, unless it once had other webhooks.
    if (hooks_.empty() && !may_read_configuration(client_, kind, installation_.key(kind).name)) {
      syncer_.waiter().forget(kind);
      return true;
    }
    // Whoever supplies our configurations also deletes those that are no longer needed, and need
    // not let us look for them.
    const Kind& other = kind == kMutatingKind ? kValidatingKind : kMutatingKind;
    if (!needed &&
        is_placeholder(client_.get(other, installation_.key(other), {.metadata_only = true}),
                       installation_.name)) {
      syncer_.waiter().forget(kind);
      return true;
    }
    live = fetch(kind);
  } catch (const Error& error) {
    if (needed || !is_refusal(error)) throw;
  }
  // One that an earlier version needed is emptied, or its calls would fail for good.
  if (!live && (!needed || !routed)) return !needed;
  const bool supplied = is_placeholder(live, installation_.name);
  if (live && !supplied && !syncer_.has_our_labels(*live)) {
    if (needed) syncer_.report_foreign(*live);
    return !needed;
  }
  // Reading the Secret after the configuration, which is then written under its resourceVersion,
  // keeps a late replica from putting an older bundle back.
  if (live && !holds_bundle(*live, bundle()) && !sync_secret()) return false;

  managed::Desired desired{installation_.empty_object(kind)};
  const Json& stored = live ? *live : desired.object;
  if (!service_port_ && !routed) {
    const Json& port = stored["webhooks"][0]["clientConfig"]["service"]["port"];
    if (port.is_int()) service_port_ = static_cast<int>(port.as_int());
  }
  desired.object.set("webhooks", entries(kind, stored));
  if (supplied) {
    desired.object.edit("metadata").edit("labels").erase(kManagedByLabel);
  } else if (const auto& chain = syncer_.chain(); chain && chain->root().ns().empty()) {
    desired.owner = chain->root().reference();
  }
  if (live && !managed::was_written(desired, *live) && written_by_newer_replica(live)) {
    registered_paths_.clear();
    // If the upgrade is stuck, nobody else may be running to publish a new CA.
    if (!bundle().empty() && !holds_bundle(*live, bundle())) {
      live = client_.patch(kind, live->key(), bundle_patch(*live, bundle()),
                           {.type = PatchType::Json});
    }
  } else {
    auto outcome = syncer_.sync(writer, live, desired);
    if (overwritten_by_older_replica(outcome)) {
      writer = {};
      outcome = syncer_.sync(writer, live, desired);
    }
    live = std::move(outcome.object);
  }
  follow(kind, live);
  if (!live) return false;
  for (const Hook& hook : hooks_) {
    if (!calls(*live, hook.path)) continue;
    registered_paths_.insert(hook.path);
    if (hook.internal) checkable_ = true;
  }
  return bundle().empty() || holds_bundle(*live, bundle());
}

}  // namespace rootward::admission::detail
