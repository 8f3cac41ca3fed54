#include "controller.hpp"

#include <algorithm>
#include <random>

#include "rootward/admission/guard.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/selector.hpp"
#include "rootward/ownerref/detail/names.hpp"
#include "thrown.hpp"

namespace rootward::detail {
namespace {

constexpr int kMostWorkers = 1024;

}  // namespace

ControllerSpec checked(ControllerSpec spec, const std::vector<ControllerSpec>& others) {
  const auto require = [&spec](bool holds, const std::string& otherwise) {
    if (holds) return;
    throw Error(ErrorCode::BadInput,
                concat("cannot reconcile ", in_quotes(spec.kind.name()), ": ", otherwise));
  };
  const auto require_kind = [&require](const Kind& kind) {
    require(!kind.name().empty() && !kind.version().empty() && !contains(kind.name(), "/"),
            R"(a Kind needs an apiVersion and a name, as in Kind("apps/v1", "Deployment"))");
  };
  ControllerOptions& options = spec.options;
  require_kind(spec.kind);
  require(static_cast<bool>(spec.reconciler), "the reconciler is empty");
  require(options.workers >= 1 && options.workers <= kMostWorkers,
          concat("workers must be from 1 to ", kMostWorkers));
  require(options.first_retry > Duration::zero() && options.first_retry <= options.longest_retry,
          "first_retry must be over zero, and at most longest_retry");
  LabelSelector::parse(options.label_selector);

  if (options.name.empty()) options.name = lowercase(spec.kind.name());
  for (const ControllerSpec& other : others) {
    // They would share a field manager, and undo each other's status and children.
    require(!other.kind.same_as(spec.kind),
            "it has a controller already. Do both jobs in one reconciler");
    require(other.options.name != options.name,
            concat("there is a controller called ", in_quotes(options.name),
                   " already. Set ControllerOptions::name"));
  }
  if (const Finalizer& finalizer = options.finalizer;
      finalizer.clean_up || !finalizer.name.empty()) {
    require(contains(finalizer.name, "/") && ownerref::detail::is_label_key(finalizer.name),
            R"(the finalizer needs a name such as "example.com/bucket")");
    require(static_cast<bool>(finalizer.clean_up), "the finalizer needs a clean_up function");
  }
  std::set<std::pair<std::string_view, std::string_view>> owned;
  for (const Kind& kind : options.owns) {
    require_kind(kind);
    require(owned.emplace(kind.group(), kind.name()).second, kind.name() + " is in `owns` twice");
  }
  for (const Watched& watched : options.watches) {
    require_kind(watched.kind);
    LabelSelector::parse(watched.label_selector);
    for (const std::string& ns : watched.namespaces) check_namespace(ns);
  }
  std::set<std::string> names;
  for (Index& index : options.indexes) {
    if (index.kind == Kind()) index.kind = spec.kind;
    require(index.values && !index.name.empty() && names.insert(index.name).second,
            "each index needs a function, and a name of its own");
    const auto is_it = [&index](const Watched& each) { return each.kind.same_as(index.kind); };
    require(index.kind.same_as(spec.kind) ||
                std::any_of(options.watches.begin(), options.watches.end(), is_it),
            concat("the kind of the index ", in_quotes(index.name), " is not in `watches`"));
  }
  return spec;
}

Controller::Controller(ControllerSpec spec, const Client& client,
                       const std::vector<std::string>& namespaces,
                       std::shared_ptr<prometheus::Registry> registry)
    : spec_(std::move(spec)),
      registry_(std::move(registry)),
      queue_({spec_.options.first_retry, spec_.options.longest_retry, std::random_device()()},
             spec_.options.name, spec_.options.workers, *registry_),
      mirrors_(client, spec_.kind, spec_.options, namespaces,
               [this](const Key& key) { queue_.add(key); }) {}

void Controller::start(const Tools& tools) {
  mirrors_.open();
  if (tools.tracker != nullptr) {
    verdicts_ = tools.tracker->subscribe([this](const rollout::Change& change) {
      for (const OwnerReference& owner : change.rollout().owners()) {
        if (!owner.kind.same_as(spec_.kind)) continue;
        mirrors_.wake_owner(change.rollout().key().ns, owner.name);
      }
    });
  }
  for (int i = 0; i < spec_.options.workers; ++i) {
    workers_.emplace_back([this, &tools] { work(tools); });
  }
  log::info("reconciling",
            {{"controller", spec_.options.name}, {"workers", spec_.options.workers}});
}

void Controller::join() {
  workers_.clear();
  verdicts_.reset();
}

void Controller::work(const Tools& tools) {
  const std::stop_token stop = tools.client.stop_token();
  while (const std::optional<Key> key = queue_.take(stop)) {
    Json fields = {{"controller", spec_.options.name}};
    if (!key->ns.empty()) fields.set("namespace", key->ns);
    const log::Scope scope(fields.set("name", key->name));
    try {
      queue_.succeeded(*key, reconcile(tools, *key));
    } catch (...) {
      settle_failure(*key, stop);
    }
  }
}

void Controller::settle_failure(const Key& key, const std::stop_token& stop) try {
  if (!stop.stop_requested()) throw;
  queue_.postponed(key);
} catch (const Error& error) {
  // The guard says to wait for a rollout, which is no fault of ours.
  const bool waiting = admission::is_guard_denial(error);
  const Duration wait = waiting ? queue_.postponed(key) : queue_.failed(key);
  (waiting ? log::info : log::error)(error.what(), {{"retry_in", format_duration(wait)}});
} catch (...) {
  log::error("the reconciler failed: " + thrown(),
             {{"retry_in", format_duration(queue_.failed(key))}});
}

std::optional<Duration> Controller::reconcile(const Tools& tools, const Key& key) {
  const EntryPtr entry = mirrors_.own().mirror.get(key);
  if (!entry) return {};
  Pass pass(tools, mirrors_, Object(Json::parse(entry->text)));
  Context context(pass);
  const Finalizer& finalizer = spec_.options.finalizer;
  if (finalizer.clean_up && !pass.object().deleting() && !pass.add_finalizer(finalizer.name) &&
      !pass.object().deleting()) {
    return {};
  }
  log::debug("reconciling", {{"resourceVersion", pass.object().resource_version()}});
  if (!pass.object().deleting()) return spec_.reconciler(pass.object(), context).delay();

  if (!finalizer.clean_up || !pass.has_finalizer(finalizer.name)) return {};
  const std::optional<Duration> delay = finalizer.clean_up(pass.object(), context).delay();
  if (!delay) pass.remove_finalizer(finalizer.name);
  return delay;
}

}  // namespace rootward::detail
