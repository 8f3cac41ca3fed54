#include "rootward/sdk/operator.hpp"

#include <prometheus/registry.h>

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <tuple>

#include "controller/finalizers.hpp"
#include "controller/single_pass.hpp"
#include "manifests/manifests.hpp"
#include "plan/run_plan.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/log.hpp"
#include "runtime/runtime.hpp"
#include "versions/definitions.hpp"

namespace rootward {
namespace {

// Collects from whatever it holds at the time.
class CollectableSet final : public prometheus::Collectable {
 public:
  void set(std::vector<metrics::CollectablePtr> parts) {
    const std::lock_guard lock(mutex_);
    parts_.swap(parts);
  }

  std::vector<prometheus::MetricFamily> Collect() const override {
    std::unique_lock lock(mutex_);
    const std::vector<metrics::CollectablePtr> parts = parts_;
    lock.unlock();
    std::vector<prometheus::MetricFamily> families;
    for (const metrics::CollectablePtr& part : parts) {
      for (auto& family : part->Collect()) families.push_back(std::move(family));
    }
    return families;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<metrics::CollectablePtr> parts_;
};

// It needs no credentials, and sends nothing since it is stopped already.
Client offline_client() {
  std::stop_source stopped;
  stopped.request_stop();
  return Client::connect({.kubeconfig = "/dev/null", .overrides = {.server = "https://localhost"}})
      .with_stop(stopped.get_token());
}

}  // namespace

class Operator::Impl {
 public:
  explicit Impl(OperatorOptions options) : settings{.general = std::move(options)} {
    detail::add_operator_flags(flags, overrides);
    if (settings.general.plannable) {
      flags.add("plan", planning, "Print what this version would change, store nothing, and exit");
    }
    add_connection_flags(flags, settings.general.connection);
    if (settings.general.manifests.printable) detail::add_print_flags(flags, print);
    for (Flags::Flag& flag : flags.flags_) {
      flag.replaceable = true;
      if (flag.name == "name" && !settings.general.name.empty())
        flag.options.default_text = settings.general.name;
    }
    collectables->set({registry});
  }

  detail::Settings& to_change(std::string_view call) {
    if (ran) throw bad_input("call {} before run()", call);
    return settings;
  }

  // Allows an update that changes only our own finalizers. An empty handler stays empty, so that
  // Webhook rejects it.
  template <class... Arguments>
  auto allowing_our_finalizers(std::function<admission::Decision(Arguments...)> handler) const {
    if (!handler) return handler;
    return decltype(handler)([handler, ours = finalizers](Arguments... arguments) {
      const auto& request = std::get<const admission::Request&>(std::tie(arguments...));
      return detail::changes_only(*ours, request) ? admission::Decision::allow()
                                                  : handler(arguments...);
    });
  }

  detail::Settings settings;
  const std::shared_ptr<std::set<std::string>> finalizers =
      std::make_shared<std::set<std::string>>();
  detail::Overrides overrides;
  detail::PrintRequest print;
  Flags flags;
  const std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  const std::shared_ptr<CollectableSet> collectables = std::make_shared<CollectableSet>();
  std::atomic<bool> ran = false;

  std::mutex client_mutex;
  std::optional<Client> client;
  bool planning = false;
  std::shared_ptr<detail::Plan> plan;  // made with the client
};

Operator::Operator(OperatorOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {}
Operator::Operator(Operator&&) noexcept = default;
Operator& Operator::operator=(Operator&&) noexcept = default;
Operator::~Operator() = default;

void Operator::expose_metrics(MetricsOptions options) {
  detail::Settings& settings = impl_->to_change("expose_metrics()");
  settings.metrics = std::move(options);
  settings.exposes_metrics = true;
}

void Operator::track_rollouts(RolloutOptions options) {
  detail::Settings& settings = impl_->to_change("track_rollouts()");
  settings.rollouts = std::move(options);
  settings.tracks_rollouts = true;
}

void Operator::reconcile(Kind kind, Reconciler reconciler, ControllerOptions options) {
  add_controller(std::move(kind), std::move(reconciler), std::move(options), nullptr);
}

void Operator::add_definition(const Kind& kind, const Json& crd) {
  auto& definitions = impl_->to_change("reconcile(), validate() and mutate()").definitions;
  definitions.try_emplace(kind, crd);
}

void Operator::add_controller(Kind kind, Reconciler reconciler, ControllerOptions options,
                              void (*check_fit)(const Object&)) {
  auto& controllers = impl_->to_change("reconcile()").controllers;
  if (impl_->settings.general.name.empty() &&
      connection().field_manager == ConnectOptions().field_manager) {
    // Two operators that wrote under one name would take each other's fields for their own.
    throw bad_input(
        "an operator that reconciles needs a name, as in Operator({{.name = \"greeter\"}})");
  }
  controllers.push_back(detail::checked(
      {std::move(kind), std::move(reconciler), std::move(options), check_fit}, controllers));
  const Finalizer& finalizer = controllers.back().options.finalizer;
  if (finalizer.clean_up) impl_->finalizers->insert(finalizer.name);
}

void Operator::validate(const Kind& kind, admission::Validator validator,
                        admission::WebhookOptions options) {
  impl_->to_change("validate()")
      .webhooks.push_back(admission::Webhook::validating(
          kind, impl_->allowing_our_finalizers(std::move(validator)), std::move(options)));
}

void Operator::mutate(const Kind& kind, admission::Mutator mutator,
                      admission::WebhookOptions options) {
  impl_->to_change("mutate()")
      .webhooks.push_back(admission::Webhook::mutating(
          kind, impl_->allowing_our_finalizers(std::move(mutator)), std::move(options)));
}

void Operator::convert(const Versions& versions) {
  detail::add_versions(impl_->to_change("convert()"), versions);
}

void Operator::guard_rollouts(admission::GuardOptions options) {
  detail::Settings& settings = impl_->to_change("guard_rollouts()");
  settings.guard = std::move(options);
  settings.guards = true;
}

void Operator::add_health_check(std::string name, std::function<bool()> passes) {
  impl_->to_change("add_health_check()").health.push_back({std::move(name), std::move(passes)});
}

void Operator::add_readiness_check(std::string name, std::function<bool()> passes) {
  impl_->to_change("add_readiness_check()")
      .readiness.push_back({std::move(name), std::move(passes)});
}

Flags& Operator::flags() {
  return impl_->flags;
}

bool Operator::parse_flags(int argc, const char* const* argv, std::string_view about) {
  if (impl_->client) throw bad_input("call parse_flags() before client() and run()");
  if (std::ranges::count(impl_->flags.flags_, "plan", &Flags::Flag::name) == 0) {
    detail::refuse_plan({argv, argv + argc});
  }
  detail::PrintRequest& print = impl_->print;
  const auto pass_on = [&print](const Flags::Flag& flag, const std::string& value) {
    if (flag.replaceable && !detail::is_passed_on(flag.name)) return;
    const bool bare = !flag.takes_value && value == "true";
    print.arguments.push_back("--" + flag.name + (bare ? "" : "=" + value));
  };
  const auto others = impl_->flags.read_all({argv + std::min(argc, 1), argv + argc}, pass_on);
  if (!others) {
    const std::string usage = fmt::format("Usage: {} [FLAGS]", argc > 0 ? argv[0] : "");
    const std::string help = fmt::format(
        "{}\n\nFlags:\n{}", about.empty() ? usage : detail::trimmed(about), impl_->flags.help());
    std::fputs(help.c_str(), stdout);
    return false;
  }
  if (!others->empty()) {
    const std::string& stray = others->front();
    throw bad_input("unexpected argument {}{}", detail::in_quotes(stray),
                    stray == "true" || stray == "false"
                        ? ". Join it to its flag, as in --service=" + stray
                        : ". See --help");
  }
  if (!print.wanted() && !(print.image.empty() && print.ns.empty())) {
    throw bad_input("--manifests-image and --manifests-namespace need --print-manifests");
  }
  return true;
}

bool Operator::prints_manifests() const {
  return impl_->print.wanted();
}

ConnectOptions& Operator::connection() {
  return impl_->settings.general.connection;
}

const Client& Operator::client() {
  const std::lock_guard lock(impl_->client_mutex);
  if (!impl_->client) {
    // The author's name, not --name: a new field manager would orphan the fields of the old one.
    ConnectOptions connection = impl_->settings.general.connection;
    const std::string& name = impl_->settings.general.name;
    if (!name.empty() && connection.field_manager == ConnectOptions().field_manager) {
      connection.field_manager = name;
    }
    impl_->client = prints_manifests() ? offline_client() : Client::connect(connection);
    if (impl_->planning) {
      impl_->plan = std::make_shared<detail::Plan>(*std::exchange(impl_->client, std::nullopt));
      impl_->client = detail::Plan::client_of(impl_->plan);
    }
  }
  return *impl_->client;
}

bool Operator::planning() const {
  return impl_->planning;
}

void detail::OperatorAccess::set_client(Operator& app, Client client) {
  app.impl_->client = std::move(client);
}
detail::Settings detail::OperatorAccess::settings(const Operator& app) {
  return effective(app.impl_->settings, app.impl_->overrides);
}

prometheus::Registry& Operator::registry() {
  return *impl_->registry;
}
metrics::CollectablePtr Operator::collectable() const {
  return impl_->collectables;
}

void Operator::run(std::stop_token stop) {
  if (impl_->ran.exchange(true)) throw bad_input("an Operator runs only once");
  if (planning() && prints_manifests())
    throw bad_input("--plan needs a cluster, and printing manifests does not: give one of the two");
  if (planning()) {
    const auto prepare = [this] {
      return detail::PlanInputs{detail::OperatorAccess::settings(*this), client(), impl_->plan};
    };
    detail::run_plan(prepare, stop);
  }
  detail::Settings settings = detail::effective(impl_->settings, impl_->overrides);
  if (prints_manifests()) return detail::print_manifests(settings, impl_->print);
  detail::Runtime runtime(std::move(settings), client(), impl_->registry);

  std::vector<metrics::CollectablePtr> all = runtime.collectables();
  all.emplace_back(impl_->registry);
  impl_->collectables->set(std::move(all));
  try {
    runtime.run(stop);
  } catch (...) {
    impl_->collectables->set({impl_->registry});
    throw;
  }
  log::info("stopping");
  impl_->collectables->set({impl_->registry});
}

}  // namespace rootward
