#include "config.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/environment.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"

namespace rootward::detail {
namespace {

bool exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

std::string pod_namespace() {
  std::string ns = environment("POD_NAMESPACE");
  if (ns.empty() && exists(service_account_file("namespace"))) {
    ns = trimmed(read_file(service_account_file("namespace"), "the Pod's namespace"));
  }
  return ns;
}

Config pod_config(const std::string& host) {
  Config config{.source = "the Pod's service account", .token_file = service_account_file("token")};
  const std::string port = environment("KUBERNETES_SERVICE_PORT");
  try {
    config.server = http::Url::parse(fmt::format(
        "{}:{}", contains(host, ":") ? "[" + host + "]" : host, port.empty() ? "443" : port));
  } catch (const http::Failure& failure) {
    throw bad_input(
        "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT do not make an address: {}",
        failure.what());
  }
  config.ca_file = service_account_file("ca.crt");
  config.tls.ca_pem = read_credential_file(config.ca_file, "the cluster's CA");
  config.ns = pod_namespace();
  return config;
}

// Those that the user has named, if any.
std::vector<std::string> named_kubeconfigs(const ConnectOptions& options) {
  if (!options.kubeconfig.empty()) return {options.kubeconfig};
  const std::string list = environment("KUBECONFIG");
  std::vector<std::string> paths;
  for (const std::string_view path : split(list, ':')) {
    if (exists(std::string(path))) paths.emplace_back(path);
  }
  if (!list.empty() && paths.empty() && options.overrides.server.empty()) {
    throw bad_input("KUBECONFIG names no file that exists: {}. Correct it or unset it",
                    in_quotes(list));
  }
  return paths;
}

Config first_source(const ConnectOptions& options) {
  const KubeconfigOverrides& overrides = options.overrides;
  const std::string host = environment("KUBERNETES_SERVICE_HOST");
  const bool in_pod = !host.empty() && exists(service_account_file("token"));
  // These ask for a cluster or user other than the Pod's, and its token must go to no other server.
  const bool elsewhere = !options.context.empty() || !overrides.cluster.empty() ||
                         !overrides.user.empty() || !overrides.server.empty();
  const bool use_pod = in_pod && !elsewhere;

  std::vector<std::string> paths = named_kubeconfigs(options);
  const std::string home = environment("HOME");
  if (paths.empty() && environment("KUBECONFIG").empty() && !home.empty() &&
      (options.prefer_kubeconfig || !use_pod) && exists(home + "/.kube/config")) {
    paths.push_back(home + "/.kube/config");
  }
  if (!paths.empty() || !overrides.server.empty()) {
    if (auto config = read_kubeconfigs(paths, options, use_pod && options.prefer_kubeconfig)) {
      // kubectl takes the Pod's namespace even to another cluster, if the context names none.
      if (config->ns.empty() && in_pod && options.prefer_kubeconfig) config->ns = pod_namespace();
      return std::move(*config);
    }
  }
  if (use_pod) return with_overrides(pod_config(host), overrides);
  if (!host.empty() && !elsewhere) {
    throw bad_input(
        "this Pod has no token at {}. Set automountServiceAccountToken: true in its spec",
        in_quotes(service_account_file("token")));
  }
  throw bad_input(
      "found no kubeconfig. Pass --kubeconfig, set KUBECONFIG, or create ~/.kube/config");
}

// The variable's name and value, in upper case or else in lower.
std::pair<std::string, std::string> either_case(const std::string& upper) {
  const std::string name = environment(upper.c_str()).empty() ? lowercase(upper) : upper;
  return {name, std::string(trimmed(environment(name.c_str())))};
}

std::optional<http::Proxy> environment_proxy(const http::Url& server) {
  const auto [name, url] = either_case(server.tls ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (url.empty() || http::bypasses_proxy(server.address, either_case("NO_PROXY").second))
    return {};
  try {
    return http::Proxy::parse(url);
  } catch (const http::Failure& failure) {
    throw bad_input("{} is not a usable proxy: {}", name, failure.what());
  }
}

}  // namespace

Config find_config(const ConnectOptions& options) {
  Config config = first_source(options);
  if (config.ns.empty()) config.ns = "default";
  if (!config.proxy) config.proxy = environment_proxy(config.server);
  return config;
}

std::string read_credential_file(const std::string& path, std::string_view what) {
  std::string content = read_file(path, what);
  // Editors on Windows put a byte-order mark first.
  if (content.starts_with("\xef\xbb\xbf")) content.erase(0, 3);
  if (trimmed(content).empty()) {
    throw bad_input("{} {} is empty", what, in_quotes(path));
  }
  return content;
}

}  // namespace rootward::detail
