#include "service_objects.hpp"

#include <set>
#include <utility>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/certificates/source.hpp"
#include "rootward/kube/detail/name_syntax.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/managed/names.hpp"

namespace rootward::metrics {

using rootward::detail::in_quotes;

namespace {

constexpr std::string_view kPurpose = "metrics";
constexpr int kHighestPort = 65535;

// The added label tells this Service from the program's others, which are not to be scraped.
Labels own_labels(std::string_view name) {
  Labels labels = managed::managed_labels(name);
  labels["rootward.io/service"] = kPurpose;
  return labels;
}

std::vector<ServicePort> all_ports(const ServiceOptions& options) {
  std::vector<ServicePort> ports{{options.secure ? "https" : "http-metrics", options.port}};
  ports.insert(ports.end(), options.extra_ports.begin(), options.extra_ports.end());
  return ports;
}

void check_labels(const Labels& labels, std::string_view kind) {
  for (const auto& [key, value] : labels) {
    const std::string subject = fmt::format("the {}'s label {}", kind, in_quotes(key));
    constexpr std::string_view kWord =
        "at most 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit";
    if (!rootward::detail::is_label_key(key)) {
      throw bad_input("{} has a bad key: after an optional DOMAIN/, use {}", subject, kWord);
    }
    if (!rootward::detail::is_label_value(value)) {
      throw bad_input("{} has the bad value {}: use {}", subject, in_quotes(value), kWord);
    }
    if (own_labels("any").contains(key)) {
      throw bad_input("{} is one that marks the object as ours: leave it out", subject);
    }
  }
}

Object build_object(const Kind& kind, const Key& key, const Labels& labels, const Labels& own,
                    Json spec, const std::function<void(Object&)>& edit) {
  Object object(Json{{"metadata", {{"labels", labels}}}, {"spec", std::move(spec)}});
  const auto identify = [&] {
    object.set("apiVersion", kind.api_version());
    object.set("kind", kind.name());
    object.set({"metadata", "name"}, key.name);
    object.set({"metadata", "namespace"}, key.ns);
    for (const auto& [name, value] : own) object.set({"metadata", "labels", name}, value);
  };
  identify();
  if (!edit) return object;

  try {
    edit(object);
    identify();
    // Nothing else in the metadata is the author's to set.
    Json metadata;
    for (const char* field : {"name", "namespace", "labels", "annotations", "finalizers"}) {
      const Json& value = object["metadata"][field];
      if (!value.is_null()) metadata.set(field, value);
    }
    object.set("metadata", std::move(metadata));
    object.erase("status");
  } catch (...) {
    throw bad_input("the callback that edits the {} failed: {}", kind.name(),
                    printable(rootward::detail::thrown()));
  }
  return object;
}

Json monitor_tls_config(std::string_view ns, std::string_view name, const std::string& ca_secret,
                        bool own_ca) {
  if (!own_ca && ca_secret.empty()) return {{"insecureSkipVerify", true}};
  const Json secret =
      own_ca
          ? Json{{"name", managed::Installation{std::string(name)}.key(managed::kSecretKind).name},
                 {"key", certificates::kBundleKey}}
          : Json{{"name", ca_secret}, {"key", "ca.crt"}};
  return {{"serverName", server_name(ns, name)}, {"ca", {{"secret", secret}}}};
}

}  // namespace

rootward::detail::Right monitor_right(std::string_view name) {
  return managed::write_right(std::string(kMonitorKind.group()), "servicemonitors",
                              service_key("", name).name);
}

void check_options(const ServiceOptions& options) {
  std::set<std::string> names;
  std::set<int> numbers;
  for (const ServicePort& port : all_ports(options)) {
    const std::string subject = fmt::format("the Service's port {}", in_quotes(port.name));
    if (!rootward::detail::is_dns_label(port.name)) {
      throw bad_input(
          "{} has a bad name: use at most 63 lower-case letters, digits and '-', "
          "starting and ending with a letter or digit",
          subject);
    }
    if (port.port < 1 || port.port > kHighestPort) {
      throw bad_input("{} has the number {}: use one from 1 to {}", subject, port.port,
                      kHighestPort);
    }
    if (!names.insert(port.name).second) throw bad_input("{} is there twice: rename one", subject);
    if (!numbers.insert(port.port).second) {
      throw bad_input("{} repeats the number {}: list each number once", subject, port.port);
    }
  }
  check_labels(options.labels, managed::kServiceKind.name());
  check_labels(options.monitor_labels, kMonitorKind.name());
}

Key service_key(std::string_view ns, std::string_view name) {
  return {std::string(ns), managed::service_name(name, kPurpose)};
}

std::string server_name(std::string_view ns, std::string_view name) {
  return fmt::format("{}.{}.svc", service_key(ns, name).name, ns);
}

Object wanted_service(std::string_view ns, std::string_view name, const Labels& selector,
                      const ServiceOptions& options) {
  Json ports = Json::array();
  for (const ServicePort& port : all_ports(options)) {
    // A named targetPort would yield no endpoint unless the Pod declared it.
    ports.push_back(
        {{"name", port.name}, {"protocol", "TCP"}, {"port", port.port}, {"targetPort", port.port}});
  }
  return build_object(managed::kServiceKind, service_key(ns, name), options.labels,
                      own_labels(name),
                      {{"type", "ClusterIP"}, {"selector", selector}, {"ports", std::move(ports)}},
                      options.edit_service);
}

Object wanted_monitor(const Kind& kind, std::string_view ns, std::string_view name,
                      const ServiceOptions& options, bool own_ca) {
  Json endpoints = Json::array();
  for (const ServicePort& port : all_ports(options)) {
    if (port.scrape) endpoints.push_back({{"port", port.name}, {"path", "/metrics"}});
  }
  if (options.secure) {
    endpoints.edit(std::size_t{0})
        .set("scheme", "https")
        .set("bearerTokenFile",
             "/var/run/secrets/kubernetes.io/serviceaccount/token")  // Prometheus' own
        .set("tlsConfig", monitor_tls_config(ns, name, options.monitor_ca_secret, own_ca));
  }
  const Labels own = own_labels(name);
  return build_object(kind, service_key(ns, name), options.monitor_labels, own,
                      {{"selector", {{"matchLabels", own}}}, {"endpoints", std::move(endpoints)}},
                      options.edit_monitor);
}

}  // namespace rootward::metrics
