#include "webhooks.hpp"

#include "metric_family.hpp"
#include "rootward/admission/detail/guard_webhooks.hpp"
#include "rootward/certificates/source.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/ownerref/detail/pod_identity.hpp"

namespace rootward::detail {
namespace {

using prometheus::Family;

// Label values are served paths, status codes and fixed words, so the series are few.
class WebhookMetrics {
 public:
  explicit WebhookMetrics(prometheus::Registry& registry) : registry_(registry) {
    for (const char* reason : {"too_large", "connection"}) shed_.Add({{"reason", reason}});
  }

  void add_path(const std::string& path) const {
    for (const char* code : {"200", "500"}) requests_.Add({{"webhook", path}, {"code", code}});
    in_flight_.Add({{"webhook", path}});
  }

  void called(const std::string& path) const { in_flight_.Add({{"webhook", path}}).Increment(); }

  void answered(const std::string& path, const admission::Answer& answer) const {
    static const Histogram::BucketBoundaries buckets{.005, .01, .025, .05, .1, .25,
                                                     .5,   1,   2.5,  5,   10};
    in_flight_.Add({{"webhook", path}}).Decrement();
    const prometheus::Labels labels{{"webhook", path},
                                    {"code", std::to_string(answer.http_status)}};
    requests_.Add(labels).Increment();
    latency_.Add(labels, buckets).Observe(std::chrono::duration<double>(answer.duration).count());
    if (answer.threw) panics_.Increment();
    const auto& decision = answer.decision;
    if (!decision) return;
    responses_
        .Add({{"webhook", path},
              {"allowed", decision->allowed() ? "true" : "false"},
              {"admission_code", std::to_string(decision->status())}})
        .Increment();
    if (path.starts_with("/guard")) return;  // it names its own rules
    decided(path.substr(1), !decision->allowed()           ? "deny"
                            : decision->warnings().empty() ? "allow"
                                                           : "warn");
  }

  void decided(std::string_view rule, std::string_view decision) const {
    decisions_.Add({{"rule", std::string(rule)}, {"decision", std::string(decision)}}).Increment();
  }

  void shed(std::string_view reason) const {
    shed_.Add({{"reason", std::string(reason)}}).Increment();
  }

 private:
  prometheus::Registry& registry_;
  Family<Counter>& requests_ =
      family<Counter>(registry_, "controller_runtime_webhook_requests_total",
                      "Calls to each webhook, by HTTP status.");
  Counter& panics_ = family<Counter>(registry_, "controller_runtime_webhook_panics_total",
                                     "Exceptions that handlers threw.")
                         .Add({});
  Family<Counter>& responses_ =
      family<Counter>(registry_, "controller_runtime_webhook_admission_responses_total",
                      "Reviews that each webhook answered, by its answer.");
  Family<Counter>& decisions_ =
      family<Counter>(registry_, "rootward_admission_decisions_total",
                      "Decisions, by the guard's rule or the webhook that made them.");
  Family<Counter>& shed_ =
      family<Counter>(registry_, "rootward_webhook_shed_total",
                      "Reviews rejected and connections closed to stay within the memory budget.");
  Family<Histogram>& latency_ =
      family<Histogram>(registry_, "controller_runtime_webhook_latency_seconds",
                        "How long each webhook took to answer.");
  Family<Gauge>& in_flight_ =
      family<Gauge>(registry_, "controller_runtime_webhook_requests_in_flight",
                    "Calls that each webhook has yet to answer.");
};

// The gauges are absent until they are known, so that no alert fires on a guess.
void export_server_state(const std::weak_ptr<admission::Server>& weak, RuntimeMetrics& metrics) {
  prometheus::Registry& registry = *metrics.registry();
  auto& expiry =
      family<Gauge>(registry, "rootward_webhook_certificate_expiration_timestamp_seconds",
                    "When the certificate that the webhooks serve expires.");
  auto& errors = family<Counter>(registry, certificates::kErrorsMetric, certificates::kErrorsHelp)
                     .Add({{"server", "webhook"}});
  auto& reachable = family<Gauge>(registry, "rootward_webhook_reachable",
                                  "1 while the API server can call the webhooks.");
  metrics.before_scrape([&, weak, mutex = std::make_shared<std::mutex>()] {
    const std::lock_guard lock(*mutex);  // two scrapes must not both add the new errors
    const auto server = weak.lock();
    if (const auto known = server ? server->reachable() : std::nullopt) {
      reachable.Add({}).Set(*known ? 1 : 0);
    } else if (reachable.Has({})) {
      reachable.Remove(&reachable.Add({}));
    }
    if (!server) return;
    if (const auto time = server->certificate_expiry()) {
      expiry.Add({}).Set(std::chrono::duration<double>(time->time_since_epoch()).count());
    }
    errors.Increment(static_cast<double>(server->certificate_reload_errors()) - errors.Value());
  });
}

}  // namespace

Webhooks::Webhooks(const Settings& settings, const Client& client,
                   const std::vector<std::string>& namespaces,
                   const std::optional<rollout::Tracker>& tracker, RuntimeMetrics& metrics) {
  const admission::ServingOptions& serving = settings.general.webhooks;
  converts_ = !settings.conversions.empty();
  if ((settings.webhooks.empty() && !settings.guards && !converts_) || serving.bind_address == "0")
    return;
  const bool in_pod = ownerref::pod_identity().has_value();
  if (serving.register_webhooks) {
    if (settings.guards) require_name_outside_pod(settings, "--guard");
    if (!in_pod && serving.url.empty()) {
      log::warning("the webhooks are off: outside a Pod, the API server needs --webhook-url");
      return;
    }
  }

  const WebhookMetrics meters(*metrics.registry());
  std::vector<admission::Webhook> all = settings.webhooks;
  if (settings.guards) {
    // Other kinds are no siblings, and trouble with their watches must not make the guard fail
    // open.
    guard_tracker_ = tracker && settings.rollouts.track.empty()
                         ? *tracker
                         : admission::detail::guard_tracker(
                               client, {.namespaces = namespaces,
                                        .label_selector = admission::kGuardLabel,
                                        .stop_at_kind = settings.general.stop_at_kind,
                                        .limits = settings.rollouts.limits,
                                        .custom_kinds = settings.rollouts.custom_kinds});
    admission::GuardOptions options = settings.guard;
    options.on_decision = [meters, user_callback = options.on_decision](std::string_view rule,
                                                                        std::string_view decision) {
      meters.decided(rule, decision);
      if (user_callback) user_callback(rule, decision);
    };
    for (admission::Webhook& webhook : admission::detail::rollout_guard(*guard_tracker_, options)) {
      all.push_back(std::move(webhook));
    }
  }
  server_ = std::make_shared<admission::Server>(
      client, all,
      admission::ServerOptions{
          .name = settings.general.name,
          .namespaces = namespaces,
          .stop_at_kind = settings.general.stop_at_kind,
          .serving = serving,
          .on_call = [meters](const std::string& path) { meters.called(path); },
          .on_answer = [meters](const std::string& path,
                                const admission::Answer& answer) { meters.answered(path, answer); },
          .on_shed = [meters](std::string_view reason) { meters.shed(reason); },
          .conversions = settings.conversions});
  for (const std::string& path : server_->paths()) meters.add_path(path);
  export_server_state(server_, metrics);
  log::info("serving webhooks", {{"port", server_->port()}});
}

void Webhooks::drain() {
  if (server_) server_->drain();
}

bool Webhooks::ready() const {
  return (!server_ || server_->ready()) &&
         (converts_ || !guard_tracker_ || guard_tracker_->ready());
}

}  // namespace rootward::detail
