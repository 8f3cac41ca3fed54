#include "runtime.hpp"

#include <fmt/core.h>
#include "arenas.hpp"
#include "flags/values.hpp"
#include "rootward/admission/detail/guard_webhooks.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/version.hpp"
#include "rootward/metrics/detail/gauges.hpp"
#include "rootward/ownerref/detail/pod_identity.hpp"

namespace rootward::detail {
namespace {

std::string address_or(const std::string& given, int port) {
  if (!given.empty()) return given;
  return fmt::format("{}:{}", ownerref::pod_identity() ? "" : "127.0.0.1", port);
}

// With the port that was picked, if 0 was asked for.
std::string bound_address(const std::string& address, int port) {
  return fmt::format("{}{}", address.substr(0, address.rfind(':') + 1), port);
}

}  // namespace

Runtime::Runtime(Settings settings, const Client& client,
                 const metrics::CollectablePtr& user_metrics)
    : settings_(std::move(settings)),
      client_(client.with_stop(stop_.get_token())),
      leader_status_(std::make_shared<LeaderStatus>(settings_.general.leader_elect)) {
  if (settings_.general.leader_elect) require_name_outside_pod(settings_, "--leader-elect");
  int workers = 0;
  for (const ControllerSpec& spec : settings_.controllers) workers += spec.options.workers;
  if (workers > 0) limit_arenas(workers);
  set_request_hooks(client_, {.after = metrics_->request_counter(client_.server())});
  const std::vector<std::string> scope = namespaces();
  Json summary = {{"version", version()},
                  {"server", client.server()},
                  {"namespaces", scope.empty() ? "all" : join(scope, ",")}};

  // The servers come first: a port that is taken should end us before we write anything.
  if (const std::string address =
          address_or(settings_.general.health_probe_bind_address, kProbePort);
      address != "0") {
    // Never leadership: a new replica must be Ready before a rolling update ends the old leader.
    std::vector<Check> readiness = settings_.readiness;
    // Nor caches that may need a conversion, since the Service sends that only to a Ready replica.
    const bool converts = !settings_.conversions.empty();
    readiness.push_back(
        {"caches", [this, converts] { return started_ && (converts || caches_ready()); }});
    readiness.push_back({"webhooks", [this] { return !started_ || webhooks_->ready(); }});
    std::vector<Check> health = settings_.health;
    health.push_back({"lease", [this] { return !lease_lost_.stop_requested(); }});
    probes_ = serve_probes(address, std::move(health), std::move(readiness));
    summary.set("probes", bound_address(address, probes_->port()));
  }
  std::optional<int> metrics_port;
  if (const std::string address =
          address_or(settings_.metrics.bind_address, settings_.metrics.port);
      settings_.exposes_metrics && address != "0") {
    if (const MetricsOptions& wanted = settings_.metrics; wanted.serve) {
      endpoint_.emplace(
          metrics::EndpointOptions{address, wanted.secure, wanted.cert_path, client_});
    }
    metrics_port = endpoint_ ? endpoint_->port() : port_in(address);
    summary.set("metrics", bound_address(address, *metrics_port));
  }

  start_controllers();
  if (settings_.tracks_rollouts) {
    start_tracker();
  } else {
    collectables_.push_back(metrics::watch_gauges(controllers_watches()));
  }
  webhooks_.emplace(settings_, client_, scope, tracker_, *metrics_);
  if (settings_.exposes_metrics) start_keeper(metrics_port);
  collectables_.push_back(metrics_);
  collectables_.push_back(metrics::operator_gauges(keeper_));
  collectables_.push_back(metrics::process_metrics());
  if (endpoint_) {
    endpoint_->add(user_metrics);
    for (const metrics::CollectablePtr& collectable : collectables_) endpoint_->add(collectable);
  }
  started_ = true;
  log::info("started", summary);
}

Runtime::~Runtime() {
  start_shutdown_timer();
  step_down();
  shutdown_timer_.reset();            // a drain has limits of its own
  if (webhooks_) webhooks_->drain();  // while the guard's caches still run
  start_shutdown_timer();
  // One stop for all the rest, so that each part's wait for its threads overlaps the others'.
  stop_.request_stop();
}

std::vector<std::string> Runtime::namespaces() const {
  if (settings_.general.all_namespaces) return {};
  if (!settings_.general.namespaces.empty()) return settings_.general.namespaces;
  return {ownerref::own_namespace(client_)};
}

std::string Runtime::component() const {
  return settings_.general.name.empty() ? "rootward" : settings_.general.name;
}

std::function<bool()> Runtime::leading() const {
  return [leadership = leader_status_] { return leadership->leading(); };
}

std::function<std::vector<WatchStatus>()> Runtime::controllers_watches() const {
  return [controllers = controllers_] { return controllers->cache().watches(); };
}

bool Runtime::caches_ready() const {
  return (!tracker_ || tracker_->ready()) && controllers_->cache().ready();
}

void Runtime::start_controllers() {
  controllers_ = std::make_shared<ControllerSet>(settings_.controllers, client_, namespaces(),
                                                 metrics_->registry());
  set_write_hooks(client_,
                  std::shared_ptr<const WriteHooks>(controllers_, &controllers_->write_hooks()));
  metrics_->before_scrape([controllers = controllers_] {
    for (Controller& controller : *controllers) controller.update_gauges();
  });
}

void Runtime::start_keeper(std::optional<int> port) {
  const MetricsOptions& wanted = settings_.metrics;
  metrics::KeeperOptions options{.service = {.name = settings_.general.name,
                                             .extra_ports = wanted.service_ports,
                                             .labels = wanted.service_labels,
                                             .monitor = wanted.service_monitor,
                                             .monitor_labels = wanted.service_monitor_labels,
                                             .adopt = wanted.adopt_service,
                                             .stop_at_kind = settings_.general.stop_at_kind,
                                             .secure = wanted.secure,
                                             .monitor_ca_secret = wanted.service_monitor_ca_secret,
                                             .edit_service = wanted.edit_service,
                                             .edit_monitor = wanted.edit_service_monitor},
                                 .owners_only = !wanted.service || !port};
  if (port) options.service.port = *port;
  if (endpoint_) options.endpoint = &*endpoint_;
  options.replaces_ca =
      !webhooks_->serving() || !settings_.general.webhooks.certificates.path.empty();
  keeper_ = std::make_shared<const metrics::ServiceKeeper>(client_, options);
}

void Runtime::start_tracker() {
  const RolloutOptions& wanted = settings_.rollouts;
  if (wanted.track.empty() && !wanted.status_rules.empty()) {
    throw bad_input("a rule is for the kind {0}, which is not tracked. Add --track {0}",
                    wanted.status_rules.front().kind);
  }
  rollout::TrackerOptions tracking{.namespaces = namespaces(),
                                   .label_selector = wanted.label_selector,
                                   .root_kind = wanted.root_kind,
                                   .stop_at_kind = settings_.general.stop_at_kind,
                                   .limits = wanted.limits,
                                   .custom_kinds = wanted.custom_kinds,
                                   .track = wanted.track,
                                   .status_rules = wanted.status_rules};
  // Gauges and Events can wait a moment, and larger batches cost less.
  if (settings_.controllers.empty() && !wanted.on_change && !settings_.guards) {
    tracking.settle = Duration(200);
  }
  const bool shared_with_guard = settings_.guards && wanted.track.empty();
  tracker_ = shared_with_guard ? admission::detail::guard_tracker(client_, std::move(tracking))
                               : rollout::Tracker(client_, std::move(tracking));
  metrics::GaugeOptions gauges;
  gauges.other_kinds = !wanted.track.empty();
  if (settings_.general.leader_elect) {
    gauges.lease_term = [leadership = leader_status_] { return leadership->term(); };
  }
  gauges.other_watches = controllers_watches();
  collectables_.push_back(metrics::rollout_gauges(*tracker_, std::move(gauges)));
  if (wanted.events) {
    rollout::ReporterOptions reporting{.component = component()};
    reporting.enabled = leading();
    for (const ControllerSpec& spec : settings_.controllers) {
      reporting.subject_kinds.push_back(spec.kind);
    }
    reporter_.emplace(client_.with_stop(lease_lost_.get_token()), *tracker_, std::move(reporting));
  }
  if (wanted.on_change) on_change_subscription_ = tracker_->subscribe(wanted.on_change);
}

}  // namespace rootward::detail
