// Reads kubeconfig files. No message here may quote a credential.
#include <fmt/core.h>
#include <filesystem>
#include <map>
#include <set>

#include "config.hpp"
#include "kubeconfig_entry.hpp"
#include "rootward/base/environment.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/kube/documents.hpp"

namespace rootward::detail {
namespace {

constexpr std::size_t kMostChoices = 30;

class Kubeconfig {
 public:
  void merge(const std::string& path) {
    const std::string text = read_file(path, "kubeconfig");
    std::vector<Json> documents;
    try {
      documents = parse_documents(text, RepeatedKeys::KeepLast);
    } catch (const Error& error) {
      reject_kubeconfig(path, error.what());
    }
    paths_.push_back(path);
    if (documents.empty()) return;
    const Json& file = documents.front();
    if (!file.is_object()) {
      reject_kubeconfig(path,
                        "it is not a kubeconfig, which is a mapping with clusters, users and "
                        "contexts. Remove any text above those, such as a // comment");
    }
    if (const std::string kind = file["kind"].string_or("Config"); kind != "Config") {
      reject_kubeconfig(path, fmt::format("it is not a kubeconfig: its kind is {}, not \"Config\"",
                                          in_quotes(kind)));
    }
    if (current_context_.empty()) current_context_ = name_in(file["current-context"]);
    for (const std::string section : {"cluster", "user", "context"}) {
      const Json& list = file[section + "s"];
      if (!list.is_null() && !list.is_array())
        reject_kubeconfig(path, section + "s must be a list");
      std::set<std::string> names;
      for (const Json& item : list.items()) {
        if (!item.is_object())
          reject_kubeconfig(path, fmt::format("each of {}s must be a mapping", section));
        const std::string name = name_in(item["name"]);
        const KubeconfigEntry named{path, fmt::format("{} {}", section, in_quotes(name)), item};
        if (!names.insert(name).second) named.fail("it is defined twice. Remove or rename one");
        entries_[section].try_emplace(name,
                                      KubeconfigEntry{path, named.title, named.part(section).body});
      }
    }
  }

  const std::string& current_context() const { return current_context_; }

  [[noreturn]] void reject_no_context() {
    reject_kubeconfig(paths(), "it has no current-context. Pass --context; " + choices("context"));
  }

  const KubeconfigEntry& entry(const std::string& section, const std::string& name) {
    const auto found = entries_[section].find(name);
    if (found == entries_[section].end()) {
      reject_kubeconfig(
          paths(), fmt::format("it has no {} {}; {}", section, in_quotes(name), choices(section)));
    }
    return found->second;
  }

  bool has(const std::string& section, const std::string& name) {
    return entries_[section].contains(name);
  }

  std::string paths() const { return join(paths_, ":"); }

 private:
  std::string choices(const std::string& section) {
    std::vector<std::string> names;
    for (const auto& named : entries_[section]) {
      names.push_back(names.size() < kMostChoices ? in_quotes(named.first) : "and more");
      if (names.size() > kMostChoices) break;
    }
    return names.empty() ? fmt::format("it defines no {}s", section)
                         : fmt::format("its {}s are {}", section, join(names, ", "));
  }

  std::vector<std::string> paths_;
  std::string current_context_;
  std::map<std::string, std::map<std::string, KubeconfigEntry>> entries_;
};

void read_cluster(const KubeconfigEntry& cluster, Config& config) {
  if (cluster.text("server").empty()) cluster.fail("it has no server");
  try {
    // To kubectl, a server with no scheme speaks plain HTTP, as `kubectl proxy` does.
    const std::string server(trimmed(cluster.text("server")));
    config.server = http::Url::parse(contains(server, "://") ? server : "http://" + server);
  } catch (const http::Failure& failure) {
    cluster.fail(fmt::format("server is not a usable URL: {}", failure.what()));
  }
  config.server_name = cluster.text("tls-server-name");
  config.tls.ca_pem = cluster.pem("certificate-authority");
  if (config.server.tls) config.ca_file = cluster.file("certificate-authority");
  config.tls.verify = !cluster.flag("insecure-skip-tls-verify");
  if (!config.tls.verify && !config.tls.ca_pem.empty()) {
    cluster.fail("give a certificate authority or insecure-skip-tls-verify, not both");
  }
  try {
    const std::string url(trimmed(cluster.text("proxy-url")));
    if (!url.empty()) config.proxy = http::Proxy::parse(url);
  } catch (const http::Failure& failure) {
    cluster.fail(fmt::format("proxy-url is not a usable proxy: {}", failure.what()));
  }
  config.compress = !cluster.flag("disable-compression") && !config.server.address.is_loopback();
}

void read_impersonation(const KubeconfigEntry& user, http::Headers& headers) {
  const std::size_t before = headers.size();
  if (!user.text("as-uid").empty()) headers.emplace_back("Impersonate-Uid", user.text("as-uid"));
  for (const std::string& group : user.texts("as-groups")) {
    headers.emplace_back("Impersonate-Group", group);
  }
  const KubeconfigEntry extras = user.part("as-user-extra");
  for (const Json::Member& extra : extras.body.members()) {
    for (const std::string& value : extras.texts(extra.key)) {
      headers.emplace_back("Impersonate-Extra-" + http::percent_encode(extra.key), value);
    }
  }
  if (!user.text("as").empty()) {
    headers.emplace_back("Impersonate-User", user.text("as"));
  } else if (headers.size() != before) {
    user.fail("as-uid, as-groups and as-user-extra need `as`, the user to impersonate");
  }
}

// What provideClusterInfo tells a plugin.
Json cluster_info(const KubeconfigEntry& cluster, const Config& config) {
  Json info{{"config", nullptr}};
  for (const char* key : {"server", "tls-server-name", "proxy-url"}) {
    if (!cluster.text(key).empty()) info.set(key, cluster.text(key));
  }
  for (const char* key : {"insecure-skip-tls-verify", "disable-compression"}) {
    if (cluster.flag(key)) info.set(key, true);
  }
  if (!config.tls.ca_pem.empty()) {
    info.set("certificate-authority-data", base64_encode(config.tls.ca_pem));
  }
  for (const Json& extension : cluster.list("extensions")) {
    if (extension["name"] == "client.authentication.k8s.io/exec") {
      info.set("config", extension["extension"]);
    }
  }
  return info;
}

ExecPlugin::Terminal terminal_of(const KubeconfigEntry& exec, bool required) {
  const std::string mode = exec.text("interactiveMode");
  if (mode == "Never") return ExecPlugin::Terminal::Never;
  if (mode == "Always") return ExecPlugin::Terminal::Always;
  if (mode != "IfAvailable" && (required || !mode.empty())) {
    exec.fail("set interactiveMode to Never, IfAvailable or Always");
  }
  return ExecPlugin::Terminal::IfAvailable;
}

ExecPlugin read_exec(const KubeconfigEntry& exec) {
  const std::string v1 = "client.authentication.k8s.io/v1";
  ExecPlugin plugin{.api_version = exec.text("apiVersion"),
                    .command = exec.text("command"),
                    .arguments = exec.texts("args"),
                    .install_hint = exec.text("installHint")};
  if (plugin.command.empty()) exec.fail("it has no command");
  if (contains(plugin.command, "/")) plugin.command = exec.file("command");
  if (plugin.api_version != v1 && plugin.api_version != v1 + "beta1") {
    exec.fail(
        fmt::format("apiVersion must be {} or v1beta1, not {}. Update the plugin, and write the "
                    "kubeconfig again",
                    v1, in_quotes(plugin.api_version)));
  }
  plugin.terminal = terminal_of(exec, plugin.api_version == v1);
  for (const Json& variable : exec.list("env")) {
    const std::string name = exec.text_in(variable["name"], "a name in env");
    if (name.empty()) exec.fail("each of env needs a name and a value");
    plugin.variables[name] = exec.text_in(variable["value"], "a value in env");
  }
  return plugin;
}

std::string stored_token(const KubeconfigEntry& provider) {
  const std::string name = provider.text("name");
  if (name != "oidc") {
    provider.fail(
        fmt::format("{} is not supported, nor is it by kubectl. Use an exec plugin, such as "
                    "gke-gcloud-auth-plugin or kubelogin",
                    in_quotes(name)));
  }
  std::string token(trimmed(provider.part("config").text("id-token")));
  if (token.empty()) provider.fail("it has no id-token. Run any kubectl command to get one");
  return token;
}

void read_certificate(const KubeconfigEntry& user, Config& config) {
  const std::string certificate = user.pem("client-certificate");
  if (certificate.empty()) return;
  config.tls.identity = {certificate, user.pem("client-key")};
  if (config.tls.identity.key_pem.empty()) user.fail("its client-certificate has no client-key");
  config.certificate_file = user.file("client-certificate");
  config.key_file = user.file("client-key");
}

void read_credentials(const KubeconfigEntry& user, const KubeconfigEntry& cluster, Config& config) {
  config.token = trimmed(user.text("token"));
  if (config.token == "REDACTED") {
    user.fail("its token was left out by `kubectl config view`. Save it again with --raw");
  }
  config.token_file = user.file("tokenFile");
  read_certificate(user, config);
  const bool has_token = !config.token.empty() || !config.token_file.empty();
  const bool has_password = !user.text("username").empty();
  if (has_password && has_token) user.fail("give a token or a username and password, not both");
  if (has_password) {
    config.identity.emplace_back(
        "Authorization",
        "Basic " + base64_encode(user.text("username") + ":" + user.text("password")));
  }

  const KubeconfigEntry exec = user.part("exec");
  const KubeconfigEntry provider = user.part("auth-provider");
  const bool has_certificate = !config.tls.identity.key_pem.empty();
  if (!exec.body.is_null()) {
    if (!provider.body.is_null()) user.fail("give exec or auth-provider, not both");
    ExecPlugin plugin = read_exec(exec);
    if (exec.flag("provideClusterInfo")) plugin.cluster = cluster_info(cluster, config);
    if (!has_token && !has_password && !has_certificate) config.exec = std::move(plugin);
  } else if (has_token || has_password) {
    return;
  } else if (!provider.body.is_null()) {
    config.token = stored_token(provider);
  } else if (!has_certificate && !user.pem("client-key").empty()) {
    user.fail("its client-key has no client-certificate");
  }
}

// Puts a flag's value in place of the key of its name, and of the keys that would compete with it.
void override_key(KubeconfigEntry& entry, const char* key, const std::string& value,
                  const char* conflicting = "") {
  if (value.empty()) return;
  entry.body.set(key, value);
  entry.body.erase(conflicting);
  entry.title += fmt::format(" with --{}", key);
}

// A flag's path starts at the working directory, and not at the kubeconfig's folder.
std::string from_here(const std::string& path) {
  std::error_code unknown;
  return path.empty() ? path : std::filesystem::absolute(path, unknown).string();
}

KubeconfigEntry overridden_cluster(KubeconfigEntry cluster, const KubeconfigOverrides& overrides) {
  override_key(cluster, "server", overrides.server, "tls-server-name");
  override_key(cluster, "tls-server-name", overrides.tls_server_name);
  if (overrides.insecure_skip_tls_verify || !overrides.certificate_authority.empty()) {
    cluster.body.erase("certificate-authority");
    cluster.body.erase("certificate-authority-data");
    cluster.body.set("insecure-skip-tls-verify", overrides.insecure_skip_tls_verify);
    override_key(cluster, "certificate-authority", from_here(overrides.certificate_authority));
  }
  return cluster;
}

KubeconfigEntry overridden_user(KubeconfigEntry user, const KubeconfigOverrides& overrides) {
  override_key(user, "token", overrides.token, "tokenFile");
  override_key(user, "client-certificate", from_here(overrides.client_certificate),
               "client-certificate-data");
  override_key(user, "client-key", from_here(overrides.client_key), "client-key-data");
  override_key(user, "as", overrides.as);
  override_key(user, "as-uid", overrides.as_uid);
  if (!overrides.as_groups.empty()) {
    Json groups = Json::array();
    for (const std::string& group : overrides.as_groups) groups.push_back(group);
    user.body.set("as-groups", std::move(groups));
    user.title += " with --as-group";
  }
  return user;
}

void read_user(const KubeconfigEntry& user, const KubeconfigEntry& cluster, Config& config) {
  // Credentials never travel in the clear. Impersonation does: without it, `kubectl proxy` would
  // give us more rights than were meant.
  if (config.server.tls) read_credentials(user, cluster, config);
  read_impersonation(user, config.identity);
}

}  // namespace

std::optional<Config> read_kubeconfigs(const std::vector<std::string>& paths,
                                       const ConnectOptions& options, bool has_fallback) {
  const KubeconfigOverrides& overrides = options.overrides;
  const auto either = [](const std::string& first, const std::string& second) {
    return first.empty() ? second : first;
  };
  Kubeconfig merged;
  for (const std::string& path : paths) merged.merge(path);
  const std::string context_name = either(options.context, merged.current_context());
  if (context_name.empty() && overrides.cluster.empty() && overrides.server.empty()) {
    if (has_fallback) return std::nullopt;
    merged.reject_no_context();
  }
  const KubeconfigEntry context =
      context_name.empty() ? KubeconfigEntry() : merged.entry("context", context_name);

  Config config{.source = paths.empty() ? "the flags" : "kubeconfig " + in_quotes(merged.paths()),
                .ns = context.text("namespace")};
  if (!paths.empty() && overrides != KubeconfigOverrides()) config.source += " and the flags";
  const std::string cluster_name = either(overrides.cluster, context.text("cluster"));
  const bool only_flags = !overrides.server.empty() && overrides.cluster.empty() &&
                          !merged.has("cluster", cluster_name);
  const KubeconfigEntry cluster = overridden_cluster(
      only_flags ? KubeconfigEntry{"", "the cluster", {}} : merged.entry("cluster", cluster_name),
      overrides);
  read_cluster(cluster, config);

  const std::string user_name = either(overrides.user, context.text("user"));
  const bool needs_no_user =
      overrides.user.empty() &&
      (!config.server.tls || !overrides.token.empty() || !overrides.client_certificate.empty());
  const bool no_user = user_name.empty() || (needs_no_user && !merged.has("user", user_name));
  read_user(overridden_user(
                no_user ? KubeconfigEntry{"", "the user", {}} : merged.entry("user", user_name),
                overrides),
            cluster, config);
  return config;
}

Config with_overrides(const Config& pod, const KubeconfigOverrides& overrides) {
  if (overrides == KubeconfigOverrides()) return pod;
  Config config{.source = pod.source + " and the flags", .ns = pod.ns};
  const KubeconfigEntry cluster = overridden_cluster(
      {"",
       "the Pod's cluster",
       {{"server", pod.server.text()}, {"certificate-authority", from_here(pod.ca_file)}}},
      overrides);
  read_cluster(cluster, config);
  read_user(
      overridden_user({"", pod.source, {{"tokenFile", from_here(pod.token_file)}}}, overrides),
      cluster, config);
  return config;
}

}  // namespace rootward::detail
