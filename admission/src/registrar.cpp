#include "registrar.hpp"

#include <algorithm>

#include "rootward/http/url.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/ownerref/detail/names.hpp"
#include "rootward/ownerref/detail/workload.hpp"
#include "rootward/ownerref/own_pod.hpp"

namespace rootward::admission::detail {
namespace {

using ownerref::detail::has_labels;
using ownerref::detail::marks;
using rootward::detail::concat;

std::string own_namespace(const Client& client) {
  const auto pod = ownerref::pod_identity();
  return pod && !pod->ns().empty() ? pod->ns() : client.default_namespace();
}

certificates::Options certificate_options(const ServingOptions& serving) {
  const CertificateOptions& given = serving.certificates;
  return {.path = given.path,
          .ca_lifetime = given.ca_lifetime,
          .lifetime = given.lifetime,
          .propagation = given.propagation,
          // With nothing to publish, a new CA has nothing to wait for.
          .overlap = serving.register_webhooks ? given.overlap : Duration::zero()};
}

constexpr const char* kManagerLabel = "app.kubernetes.io/managed-by";

// Whether a chart or the like made this configuration for us to fill in, so that it is deleted with
// the rest. Helm puts its own name in the manager's label, whatever a chart says.
bool is_placeholder(const std::optional<Object>& configuration, std::string_view name) {
  const Labels ours = marks(name);
  Labels named = ours;
  named.erase(kManagerLabel);
  return configuration && has_labels(configuration->labels(), named) &&
         !has_labels(configuration->labels(), ours);
}

}  // namespace

Registrar::Registrar(const Client& client, const std::vector<Hook>& hooks,
                     const ServerOptions& options)
    : hooks_(hooks),
      options_(options),
      stop_(client),
      client_(client.with_stop(stop_.get_token())),
      in_pod_(ownerref::pod_identity().has_value()),
      installation_{options.name, own_namespace(client)},
      upkeep_(client_, options.name, options.stop_at_kind,
              [this](const ownerref::WalkOptions& how) {
                return ownerref::walk(client_, ownerref::own_pod(client_), how);
              }),
      lookout_(client_, options.serving.recheck),
      certificate_(certificate_options(options.serving)) {}

Registrar::~Registrar() {
  stop_.request_stop();
  if (thread_.joinable()) thread_.join();
}

void Registrar::start(int port) {
  port_ = port;
  thread_ = std::thread([this] { run(); });
}

void Registrar::run() {
  std::function<bool()> files_changed;
  if (certificate_.mounted()) files_changed = [this] { return certificate_.files_changed(); };
  while (!stop_.stop_requested()) {
    bool registered = false;
    upkeep_.begin();
    lookout_.begin();
    try {
      upkeep_.note(certificate_.reload_files(host()));
      registered = options_.serving.register_webhooks && register_all();
    } catch (const std::exception& error) {
      upkeep_.note(concat("cannot register the webhooks: ", error.what()));
    }
    std::vector<std::string> problems = upkeep_.finish({{"for", "webhooks"}});
    {
      const std::lock_guard lock(mutex_);
      findings_.tried = true;
      findings_.registered = registered;
      findings_.problems = std::move(problems);
    }
    lookout_.wait(options_.serving.register_webhooks && !registered, files_changed);
  }
}

bool Registrar::register_all() {
  whole_ = true;
  if (in_pod_) upkeep_.attempt([this] { upkeep_.find_owners(); });
  const auto& name = upkeep_.name();
  if (!name) return false;
  if (!name->stable()) {
    upkeep_.note(concat("the webhooks need a name that outlasts an upgrade: give --name. ",
                        upkeep_.chain()->message()));
    return false;
  }
  installation_.name = name->text();

  keep_secret();
  if (!certificate_.expiry()) return false;
  bool reachable = !options_.serving.url.empty();
  if (!reachable && upkeep_.chain()) upkeep_.attempt([&] { reachable = keep_service(); });

  bool mutates = false;
  bool validates = false;
  const std::string before = bundle();
  upkeep_.attempt([&] { mutates = keep_configuration(kMutatingKind, mutating_, reachable); });
  upkeep_.attempt([&] { validates = keep_configuration(kValidatingKind, validating_, reachable); });
  const bool published = mutates && validates && bundle() == before;
  certificate_.published(published ? before : "");
  return published && reachable && whole_;
}

// The name that the API server will check; empty while unknown.
std::string Registrar::host() const {
  const ServingOptions& serving = options_.serving;
  if (!serving.url.empty()) return http::Url::parse(serving.url).address.host;
  if (installation_.name.empty() || !serving.register_webhooks) return {};
  return concat(installation_.key(kServiceKind).name, '.', installation_.ns, ".svc");
}

std::optional<Object> Registrar::fetch(const Kind& kind) try {
  auto live = client_.get(kind, installation_.key(kind));
  saw(kind, live);
  return live;
} catch (const Error& error) {
  if (is_refusal(error)) lookout_.forget(kind);  // or its watch would report the same
  throw;
}

void Registrar::saw(const Kind& kind, const std::optional<Object>& object) {
  lookout_.follow(kind, installation_.key(kind), object ? object->resource_version() : "");
}

void Registrar::note_clash(const Object& live) {
  upkeep_.note(concat(ownerref::detail::clash(live, marks(installation_.name)),
                      ". Choose another --name, or delete it"));
}

bool Registrar::keep_secret() {
  return certificate_.keep_secret({client_, upkeep_, lookout_, installation_.ns}, host());
}

// Whether a Service of ours is there.
bool Registrar::keep_service() {
  const auto live = fetch(kServiceKind);
  const auto outcome = upkeep_.sync_service(service_, live, false, [this](const Labels& selector) {
    return wanted_service(installation_, port_, selector);
  });
  if (!outcome) {
    note_clash(*live);
    return false;
  }
  saw(kServiceKind, outcome->object);
  return outcome->object.has_value();
}

Json Registrar::entries(const Kind& kind) {
  const Route route{options_.serving.url, port_, bundle(), options_.namespaces};
  Json webhooks = Json::array();
  for (const Hook& hook : hooks_) {
    if (static_cast<bool>(hook.mutator) != (kind == kMutatingKind)) continue;
    const auto resource = client_.find_resource(hook.kind);
    if (resource && resource->kind == hook.kind) {
      add_entries(webhooks, hook, *resource, installation_, route);
    } else {
      whole_ = false;
      upkeep_.note(concat("the webhook ", hook.name, " waits for the cluster to serve ",
                          printable(hook.kind.name()), " in ", printable(hook.kind.api_version()),
                          ". Install its CustomResourceDefinition"));
    }
  }
  return webhooks;
}

// Whether each webhook of this kind that is registered trusts our bundle.
bool Registrar::keep_configuration(const Kind& kind, OwnedObject& kept, bool reachable) {
  const bool needed = std::any_of(hooks_.begin(), hooks_.end(), [&](const Hook& hook) {
    return static_cast<bool>(hook.mutator) == (kind == kMutatingKind);
  });
  std::optional<Object> live;
  try {
    // Whoever supplies our configurations also deletes those that are no longer needed, and need
    // not let us look for them.
    const Kind& other = kind == kMutatingKind ? kValidatingKind : kMutatingKind;
    if (!needed &&
        is_placeholder(client_.get(other, installation_.key(other), {.metadata_only = true}),
                       installation_.name)) {
      lookout_.forget(kind);
      return true;
    }
    live = fetch(kind);
  } catch (const Error& error) {
    if (needed || !is_refusal(error)) throw;
  }
  // One that an earlier version needed is emptied, or its calls would fail for good.
  if (!live && (!needed || !reachable)) return !needed;
  const bool supplied = is_placeholder(live, installation_.name);
  if (live && !supplied && !has_labels(live->labels(), marks(installation_.name))) {
    if (needed) note_clash(*live);
    return !needed;
  }
  // Reading the Secret after the configuration, which is then written under its resourceVersion,
  // keeps a late replica from putting an older bundle back.
  if (live && !holds_bundle(*live, bundle()) && !keep_secret()) return false;

  ownerref::detail::Intent intent{installation_.bare(kind)};
  intent.object.set("webhooks", entries(kind));
  if (supplied) {
    intent.object.edit("metadata").edit("labels").erase(kManagerLabel);
  } else if (const auto& chain = upkeep_.chain(); chain && chain->root().ns().empty()) {
    intent.owner = chain->root().reference();
  }
  const auto outcome = upkeep_.sync(kept, live, intent);
  saw(kind, outcome.object);
  return outcome.object && (bundle().empty() || holds_bundle(*outcome.object, bundle()));
}

}  // namespace rootward::admission::detail
