// The flags of every Operator, and of `rootward sidecar`.
#include <utility>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/selector.hpp"
#include "rootward/rollout/kinds.hpp"
#include "settings.hpp"
#include "values.hpp"

namespace rootward::detail {
namespace {

using Text = const std::string&;

std::string checked_address(Text text) {
  if (text != "0") port_in(text);
  return text;
}

void add_label(Labels& labels, Text text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) throw bad_input("{} is not KEY=VALUE", in_quotes(text));
  labels[text.substr(0, equals)] = text.substr(equals + 1);
}

metrics::ServicePort parse_port(Text text) {
  const std::size_t colon = text.rfind(':');
  const auto port = parse_number<int>(text.substr(colon + 1));
  if (colon == std::string::npos || !port)
    throw bad_input("{} is not NAME:PORT, as in app:8080", in_quotes(text));
  return {text.substr(0, colon), *port};
}

log::Level parse_level(Text text) {
  if (text == "debug") return log::Level::Debug;
  if (text == "info") return log::Level::Info;
  if (text == "warning" || text == "warn") return log::Level::Warning;
  if (text == "error") return log::Level::Error;
  throw bad_input("{} is not debug, info, warning or error", in_quotes(text));
}

log::Format parse_format(Text text) {
  if (text != "text" && text != "json")
    throw bad_input("{} is neither text nor json", in_quotes(text));
  return text == "json" ? log::Format::Json : log::Format::Text;
}

std::string checked_kind(std::string_view text) {
  if (text.empty() || lowercase(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") !=
                          std::string::npos) {
    throw bad_input("{} is not a kind, such as jobs or databases.example.com", in_quotes(text));
  }
  return std::string(text);
}

void add_rule(Settings& all, Text text,
              std::optional<rollout::StatusTest> rollout::StatusRule::* test) {
  all.rollouts.status_rules.push_back(rollout::StatusRule::parse(text, test));
}

class FlagTable {
 public:
  FlagTable(Flags& flags, Overrides& overrides) : flags_(flags), overrides_(overrides) {}

  void text(std::string_view name, std::string_view help, FlagOptions options,
            void (*set)(Settings&, Text)) {
    flags_.add_reader(name, recorder<Text>(set), help, std::move(options));
  }

  void toggle(std::string_view name, std::string_view help, FlagOptions options,
              void (*set)(Settings&, bool)) {
    flags_.add_switch(name, recorder<bool>(set), help, std::move(options));
  }

  void duration(std::string_view name, std::string_view help, std::string default_text,
                void (*set)(Settings&, Duration)) {
    const auto read = [record = recorder<Duration>(set)](Text text) {
      record(checked_duration(text));
    };
    flags_.add_reader(name, read, help, {0, "DURATION", std::move(default_text)});
  }

  // For a flag whose first use replaces the author's list, and whose later uses add to it.
  void on_first_use(std::string_view name, std::string_view help, FlagOptions options,
                    void (*first)(Settings&), void (*set)(Settings&, Text)) {
    const auto read = [&overrides = overrides_, first, record = recorder<Text>(set),
                       used = std::make_shared<bool>()](Text value) {
      if (!std::exchange(*used, true)) overrides.insert(overrides.begin(), first);
      record(value);
    };
    flags_.add_reader(name, read, help, std::move(options));
  }

 private:
  template <class Value>
  std::function<void(Value)> recorder(void (*set)(Settings&, Value)) {
    return [&overrides = overrides_, set](Value value) {
      Settings trial;
      set(trial, value);  // so that a bad value is rejected now, under its flag's name
      overrides.emplace_back([set, value](Settings& settings) { set(settings, value); });
    };
  }

  Flags& flags_;
  Overrides& overrides_;
};

void add_scope_flags(FlagTable& table) {
  table.text("name", "Names the Lease and the Service NAME-metrics. It must survive an upgrade",
             {0, "NAME", "the workload that runs our Pod"},
             [](Settings& all, Text name) { all.general.name = name; });
  table.on_first_use(
      "namespace", "Where to work. Repeat it, or separate names by commas",
      {'n', "NAME", "our own"},
      [](Settings& all) {
        all.general.namespaces.clear();
        all.general.all_namespaces = false;
      },
      [](Settings& all, Text names) {
        for (const std::string_view ns : split(names, ',')) {
          check_namespace(ns);
          all.general.namespaces.emplace_back(ns);
        }
      });
  table.toggle("all-namespaces", "Work in every namespace, whatever --namespace says", {'A'},
               [](Settings& all, bool on) { all.general.all_namespaces = on; });
  table.text("selector", "Track only workloads with these labels", {'l', "SELECTOR"},
             [](Settings& all, Text text) {
               all.rollouts.label_selector = LabelSelector::parse(text).text();
             });
  table.text("root-kind", "Track only workloads under a root owner of this kind", {0, "KIND"},
             [](Settings& all, Text kind) { all.rollouts.root_kind = kind; });
  table.text("stop-at-kind", "End every owner walk at this kind", {0, "KIND"},
             [](Settings& all, Text kind) { all.general.stop_at_kind = kind; });
}

void add_serving_flags(FlagTable& table) {
  table.text("metrics-bind-address", "Where to serve /metrics; 0 turns it and the Service off",
             {0, "ADDRESS", ":8383 in a Pod, else 127.0.0.1:8383"},
             [](Settings& all, Text text) { all.metrics.bind_address = checked_address(text); });
  table.text("health-probe-bind-address", "Where to serve /healthz and /readyz; 0 turns them off",
             {0, "ADDRESS", ":8384 in a Pod, else 127.0.0.1:8384"}, [](Settings& all, Text text) {
               all.general.health_probe_bind_address = checked_address(text);
             });
  table.toggle("service", "Keep a metrics Service that our root owner owns",
               {.default_text = "true"}, [](Settings& all, bool on) { all.metrics.service = on; });
  table.text(
      "service-port", "One more port on the Service. Repeatable", {0, "NAME:PORT"},
      [](Settings& all, Text text) { all.metrics.service_ports.push_back(parse_port(text)); });
  table.text("service-label", "One more label on the Service. Repeatable", {0, "KEY=VALUE"},
             [](Settings& all, Text text) { add_label(all.metrics.service_labels, text); });
  table.toggle("adopt-service", "Take over a Service of our name that is not ours", {},
               [](Settings& all, bool on) { all.metrics.adopt_service = on; });
  table.toggle("service-monitor", "Keep a ServiceMonitor too, wherever that kind is served",
               {.default_text = "true"},
               [](Settings& all, bool on) { all.metrics.service_monitor = on; });
  table.text("service-monitor-label",
             "One more label on the ServiceMonitor, for your Prometheus to select. Repeatable",
             {0, "KEY=VALUE"},
             [](Settings& all, Text text) { add_label(all.metrics.service_monitor_labels, text); });
  table.toggle("metrics-secure", "Serve /metrics over TLS, and only to those whom RBAC allows", {},
               [](Settings& all, bool on) { all.metrics.secure = on; });
  table.text("metrics-cert-path", "The folder of tls.crt and tls.key for --metrics-secure",
             {0, "FOLDER", "our own, kept in a Secret"},
             [](Settings& all, Text path) { all.metrics.cert_path = path; });
  table.text("service-monitor-ca-secret",
             "A Secret whose ca.crt Prometheus verifies that certificate with",
             {0, "NAME", "our own CA"},
             [](Settings& all, Text name) { all.metrics.service_monitor_ca_secret = name; });
}

void add_election_flags(FlagTable& table) {
  table.toggle("leader-elect", "Let only the holder of the Lease NAME reconcile and write Events",
               {}, [](Settings& all, bool on) { all.general.leader_elect = on; });
  table.text("leader-elect-resource-namespace", "Where the Lease is", {0, "NAME", "our own"},
             [](Settings& all, Text ns) {
               check_namespace(ns);
               all.general.lease_namespace = ns;
             });
  table.duration(
      "leader-elect-lease-duration", "How long the others wait for a silent leader", "15s",
      [](Settings& all, Duration value) { all.general.lease_timing.lease_duration = value; });
  table.duration(
      "leader-elect-renew-deadline", "How long a leader goes on without renewing", "10s",
      [](Settings& all, Duration value) { all.general.lease_timing.renew_deadline = value; });
  table.duration(
      "leader-elect-retry-period", "How often the Lease is renewed, or looked at", "2s",
      [](Settings& all, Duration value) { all.general.lease_timing.retry_period = value; });
  table.duration(
      "graceful-shutdown-timeout", "How long a stop may take before the process exits anyway",
      "20s", [](Settings& all, Duration value) { all.general.graceful_shutdown_timeout = value; });
}

void add_rollout_flags(FlagTable& table) {
  table.text("track", "Also judge this kind, such as jobs. Repeat it, or separate kinds by commas",
             {0, "KIND"}, [](Settings& all, Text kinds) {
               for (const std::string_view kind : split(kinds, ','))
                 all.rollouts.track.push_back(checked_kind(kind));
             });
  table.text("ready-when", "When a tracked kind is complete; TEST is as for `kubectl wait --for`",
             {0, "KIND:TEST"}, [](Settings& all, Text text) {
               add_rule(all, text, &rollout::StatusRule::ready_when);
             });
  table.text("failed-when", "When it has failed", {0, "KIND:TEST"}, [](Settings& all, Text text) {
    add_rule(all, text, &rollout::StatusRule::failed_when);
  });
  table.toggle("events", "Record each rollout's progress as Events on its owner",
               {.default_text = "true"}, [](Settings& all, bool on) { all.rollouts.events = on; });
  table.duration(
      "health-check-timeout", "Time out a rollout whose Pod runs this long without becoming Ready",
      "off",
      [](Settings& all, Duration value) { all.rollouts.limits.health_check_timeout = value; });
  table.duration(
      "rollout-timeout", "Time out a rollout that takes this long in all", "off",
      [](Settings& all, Duration value) { all.rollouts.limits.rollout_timeout = value; });
  table.duration("stable-for", "How long a new Pod must stay Ready, with no restart",
                 "10s without a probe, else 0",
                 [](Settings& all, Duration value) { all.rollouts.limits.stable_for = value; });
  table.duration(
      "crash-loop-grace", "How long a new Pod may keep crashing", "until the fourth",
      [](Settings& all, Duration value) { all.rollouts.limits.crash_loop_grace = value; });
}

void add_webhook_flags(FlagTable& table) {
  table.toggle("guard", "Serve the rollout guard, for workloads labelled rootward.io/guard", {},
               [](Settings& all, bool on) { all.guards = on; });
  table.text("webhook-bind-address", "Where to serve webhooks; 0 turns them off",
             {0, "ADDRESS", ":9443 in a Pod, else 127.0.0.1:9443"}, [](Settings& all, Text text) {
               all.general.webhooks.bind_address = checked_address(text);
             });
  table.text("webhook-cert-path", "A folder with tls.crt, tls.key and perhaps ca.crt",
             {0, "FOLDER", "our own, kept in a Secret"},
             [](Settings& all, Text path) { all.general.webhooks.certificates.path = path; });
  table.text("webhook-url", "Register webhooks at https://HOST:PORT, as outside a cluster",
             {0, "URL", "through a Service"},
             [](Settings& all, Text url) { all.general.webhooks.url = url; });
  table.toggle("webhook-register", "Keep the webhooks' Service and configurations",
               {.default_text = "true"},
               [](Settings& all, bool on) { all.general.webhooks.register_webhooks = on; });
  table.text("memory-budget", "The memory that we may use, which sets the webhooks' caps",
             {0, "QUANTITY", "the container's limit"}, [](Settings& all, Text text) {
               all.general.webhooks.memory_budget = checked_bytes(text);
             });
}

}  // namespace

void add_operator_flags(Flags& flags, Overrides& overrides) {
  FlagTable table(flags, overrides);
  add_scope_flags(table);
  add_serving_flags(table);
  add_rollout_flags(table);
  add_election_flags(table);
  add_webhook_flags(table);
  flags.add_reader("log-level", [](Text text) { log::set_level(parse_level(text)); },
                   "debug, info, warning or error", {0, "LEVEL", "info"});
  flags.add_reader("log-format", [](Text text) { log::set_format(parse_format(text)); },
                   "text or json. Logs go to standard error", {0, "FORMAT", "text"});
}

}  // namespace rootward::detail
