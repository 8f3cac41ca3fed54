#include "deployment.hpp"

#include <algorithm>

#include "flags/values.hpp"
#include "grants.hpp"
#include "runtime/probes.hpp"

namespace rootward::detail {
namespace {

constexpr int kDefaultWebhookPort = 9443;

// Kubernetes would replace $(NAME), and turn $$ into $.
std::string literal_argument(std::string_view argument) {
  std::string out;
  for (const char letter : argument) out.append(letter == '$' ? 2 : 1, letter);
  return out;
}

// `flag` names the server. Only metrics are of any use on loopback, to a proxy in the same Pod.
int port_in_pod(const std::string& address, int fallback, std::string_view flag) {
  const int port = address.empty() ? fallback : port_in(address);
  const bool loopback = address.starts_with("127.") || address.starts_with("localhost:") ||
                        address.starts_with("[::1]");
  if (port == 0 || (loopback && flag != "metrics")) {
    throw bad_input("nothing could reach {} in a Pod. Give --{}-bind-address=:PORT",
                    in_quotes(address.empty() ? ":0" : address), flag);
  }
  return port;
}

Json container_ports(const Settings& settings) {
  Json ports = Json::array();
  if (const MetricsOptions& metrics = settings.metrics; serves_metrics(settings)) {
    ports.push_back(
        {{"name", metrics.secure ? "https-metrics" : "http-metrics"},
         {"containerPort", port_in_pod(metrics.bind_address, metrics.port, "metrics")}});
  }
  if (serves_webhooks(settings)) {
    ports.push_back({{"name", "https-webhook"}, {"containerPort", webhook_port_in_pod(settings)}});
  }
  return ports;
}

Json operator_container(const Settings& settings, const std::vector<std::string>& arguments) {
  const OperatorOptions& general = settings.general;
  const std::string& image = general.manifests.image;
  if (std::ranges::any_of(image, [](char letter) { return letter <= ' ' || letter > '~'; })) {
    throw bad_input("{} is not an image, such as registry.example.com/op:1.0", in_quotes(image));
  }
  Json container = {{"name", "operator"},
                    {"image", image.empty() ? "localhost/" + general.name + ":dev" : image}};
  for (const std::string& argument : arguments) {
    container.edit("args").push_back(literal_argument(argument));
  }
  for (const auto& [variable, path] :
       {std::pair("POD_NAME", "metadata.name"), std::pair("POD_NAMESPACE", "metadata.namespace"),
        std::pair("POD_UID", "metadata.uid")}) {
    container.edit("env").push_back(
        {{"name", variable}, {"valueFrom", {{"fieldRef", {{"fieldPath", path}}}}}});
  }
  if (Json ports = container_ports(settings); !ports.empty()) {
    container.set("ports", std::move(ports));
  }
  if (const std::string& address = general.health_probe_bind_address; address != "0") {
    const int port = port_in_pod(address, kProbePort, "health-probe");
    container.set({"livenessProbe", "httpGet"}, {{"path", "/healthz"}, {"port", port}});
    container.set({"readinessProbe", "httpGet"}, {{"path", "/readyz"}, {"port", port}});
  }
  container.set("resources", {{"requests", {{"cpu", "10m"}, {"memory", "64Mi"}}},
                              {"limits", {{"memory", "256Mi"}}}});
  container.set("securityContext", {{"allowPrivilegeEscalation", false},
                                    {"readOnlyRootFilesystem", true},
                                    {"capabilities", {{"drop", Json::array({"ALL"})}}}});
  return container;
}

}  // namespace

int webhook_port_in_pod(const Settings& settings) {
  return port_in_pod(settings.general.webhooks.bind_address, kDefaultWebhookPort, "webhook");
}

Labels operator_labels(const std::string& name) {
  return {{"app.kubernetes.io/name", name}};
}

Json deployment_spec(const Settings& settings, const std::vector<std::string>& arguments) {
  const OperatorOptions& general = settings.general;
  const auto to_stop = std::chrono::ceil<std::chrono::seconds>(general.graceful_shutdown_timeout);
  const Json pod = {
      {"serviceAccountName", general.name},
      {"terminationGracePeriodSeconds", std::max<std::int64_t>(30, to_stop.count() + 10)},
      {"securityContext",
       {{"runAsNonRoot", true}, {"seccompProfile", {{"type", "RuntimeDefault"}}}}},
      {"containers", Json::array({operator_container(settings, arguments)})}};
  // Without an election, the old and the new Pod of a rolling update would both reconcile.
  const bool may_overlap = general.leader_elect || settings.controllers.empty();
  const Labels labels = operator_labels(general.name);
  return {{"replicas", 1},
          {"strategy", {{"type", may_overlap ? "RollingUpdate" : "Recreate"}}},
          {"selector", {{"matchLabels", labels}}},
          {"template", {{"metadata", {{"labels", labels}}}, {"spec", pod}}}};
}

}  // namespace rootward::detail
