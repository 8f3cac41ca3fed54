// Reads kubeconfig files. No message here may quote a credential.
#include <filesystem>
#include <map>
#include <set>

#include "config.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/kube/detail/environment.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/documents.hpp"

namespace rootward::detail {
namespace {

[[noreturn]] void refuse(const std::string& path, const std::string& why) {
  throw Error(ErrorCode::BadInput, concat("kubeconfig ", in_quotes(path), ": ", why));
}

// kubectl reads an unquoted 123 where it wants a string.
std::string name_in(const Json& value) {
  return value.is_int() ? value.dump() : value.string_or("");
}

// A cluster, user or context, and the file that defines it.
struct Entry {
  std::string path;
  std::string title;
  Json body;

  [[noreturn]] void fail(const std::string& why) const { refuse(path, title + ": " + why); }

  std::string text(std::string_view key) const { return text_in(body[key], key); }

  std::string text_in(const Json& value, std::string_view key) const {
    if (!value.is_null() && !value.is_string() && !value.is_int()) {
      fail(concat(key, " must be a string. Put it in quotes"));
    }
    return name_in(value);
  }

  const std::vector<Json>& list(std::string_view key) const {
    if (!body[key].is_null() && !body[key].is_array()) fail(concat(key, " must be a list"));
    return body[key].items();
  }

  std::vector<std::string> texts(std::string_view key) const {
    std::vector<std::string> all;
    for (const Json& item : list(key)) all.push_back(text_in(item, concat("each of ", key)));
    return all;
  }

  Entry part(std::string_view key) const {
    if (!body[key].is_null() && !body[key].is_object()) fail(concat(key, " must be a mapping"));
    return {path, concat(title, ": ", key), body[key]};
  }

  bool flag(std::string_view key) const {
    if (!body[key].is_null() && !body[key].is_bool()) fail(concat(key, " must be true or false"));
    return body[key].bool_or(false);
  }

  std::string file(std::string_view key) const {
    std::string name = text(key);
    if (name.empty() || name.starts_with('/')) return name;
    // Absolute, since it is read again after the program may have changed its directory.
    std::error_code unknown;
    const std::string full = std::filesystem::absolute(path, unknown).string();
    return full.substr(0, full.rfind('/') + 1) + name;
  }

  // The content of KEY's file, or of KEY-data.
  std::string pem(const std::string& key) const {
    const std::string data = text(key + "-data");
    const std::string name = file(key);
    if (!data.empty() && !name.empty()) fail(concat("give ", key, " or ", key, "-data, not both"));
    if (data == "DATA+OMITTED" || data == "REDACTED") {
      fail(key + "-data was left out by `kubectl config view`. Save it again with --raw");
    }
    if (contains(data, "-----BEGIN")) fail(key + "-data must be the PEM text in base64");
    // Checked first, because the error for a missing file would quote it.
    if (contains(name, "-----BEGIN") || contains(name, "/LS0tLS1")) {
      fail(concat(key, " must name a file. Its content goes in ", key, "-data, in base64"));
    }
    try {
      return name.empty() ? base64_decode(data) : read_credential_file(name, key);
    } catch (const Error& error) {
      fail(name.empty() ? concat(key, "-data: ", error.what()) : error.what());
    }
  }
};

class Kubeconfig {
 public:
  void merge(const std::string& path) {
    const std::string text = read_file(path, "kubeconfig");
    std::vector<Json> documents;
    try {
      documents = parse_documents(text);
    } catch (const Error& error) {
      refuse(path, error.what());
    }
    paths_.push_back(path);
    if (documents.empty()) return;
    const Json& file = documents.front();
    if (!file.is_object() || file["kind"].string_or("Config") != "Config") {
      refuse(path, "it is not a kubeconfig, which has clusters, users and contexts");
    }
    if (current_context_.empty()) current_context_ = name_in(file["current-context"]);
    for (const std::string section : {"cluster", "user", "context"}) {
      const Json& list = file[section + "s"];
      if (!list.is_null() && !list.is_array()) refuse(path, section + "s must be a list");
      std::set<std::string> names;
      for (const Json& item : list.items()) {
        if (!item.is_object()) refuse(path, concat("each of ", section, "s must be a mapping"));
        const std::string name = name_in(item["name"]);
        const Entry named{path, concat(section, ' ', in_quotes(name)), item};
        if (!names.insert(name).second) named.fail("it is defined twice. Remove or rename one");
        entries_[section].try_emplace(name, Entry{path, named.title, named.part(section).body});
      }
    }
  }

  const Entry& context(const std::string& wanted) {
    if (wanted.empty() && current_context_.empty()) {
      refuse(paths(), "it has no current-context. Pass --context; " + choices("context"));
    }
    return entry("context", wanted.empty() ? current_context_ : wanted);
  }

  const Entry& entry(const std::string& section, const std::string& name) {
    const auto found = entries_[section].find(name);
    if (found == entries_[section].end()) {
      refuse(paths(), concat("it has no ", section, ' ', in_quotes(name), "; ", choices(section)));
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
    for (const auto& named : entries_[section]) names.push_back(in_quotes(named.first));
    return names.empty() ? concat("it defines no ", section, "s")
                         : concat("its ", section, "s are ", join(names, ", "));
  }

  std::vector<std::string> paths_;
  std::string current_context_;
  std::map<std::string, std::map<std::string, Entry>> entries_;
};

void read_cluster(const Entry& cluster, Config& config) {
  if (cluster.text("server").empty()) cluster.fail("it has no server");
  try {
    config.server = http::Url::parse(trimmed(cluster.text("server")));
  } catch (const http::Failure& failure) {
    cluster.fail(concat("server is not a usable URL: ", failure.what()));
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
    cluster.fail(concat("proxy-url is not a usable proxy: ", failure.what()));
  }
  config.compress = !cluster.flag("disable-compression") && !config.server.address.is_loopback();
}

void read_impersonation(const Entry& user, http::Headers& headers) {
  const std::size_t before = headers.size();
  if (!user.text("as-uid").empty()) headers.emplace_back("Impersonate-Uid", user.text("as-uid"));
  for (const std::string& group : user.texts("as-groups")) {
    headers.emplace_back("Impersonate-Group", group);
  }
  const Entry extras = user.part("as-user-extra");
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
Json cluster_info(const Entry& cluster, const Config& config) {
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

ExecPlugin::Terminal terminal_of(const Entry& exec, bool required) {
  const std::string mode = exec.text("interactiveMode");
  if (mode == "Never") return ExecPlugin::Terminal::Never;
  if (mode == "Always") return ExecPlugin::Terminal::Always;
  if (mode != "IfAvailable" && (required || !mode.empty())) {
    exec.fail("set interactiveMode to Never, IfAvailable or Always");
  }
  return ExecPlugin::Terminal::IfAvailable;
}

ExecPlugin read_exec(const Entry& exec) {
  const std::string v1 = "client.authentication.k8s.io/v1";
  ExecPlugin plugin{.api_version = exec.text("apiVersion"),
                    .command = exec.text("command"),
                    .arguments = exec.texts("args"),
                    .install_hint = exec.text("installHint")};
  if (plugin.command.empty()) exec.fail("it has no command");
  if (contains(plugin.command, "/")) plugin.command = exec.file("command");
  if (plugin.api_version != v1 && plugin.api_version != v1 + "beta1") {
    exec.fail(concat("apiVersion must be ", v1, " or v1beta1, not ", in_quotes(plugin.api_version),
                     ". Update the plugin, and write the kubeconfig again"));
  }
  plugin.terminal = terminal_of(exec, plugin.api_version == v1);
  for (const Json& variable : exec.list("env")) {
    const std::string name = exec.text_in(variable["name"], "a name in env");
    if (name.empty()) exec.fail("each of env needs a name and a value");
    plugin.variables[name] = exec.text_in(variable["value"], "a value in env");
  }
  return plugin;
}

std::string stored_token(const Entry& provider) {
  const std::string name = provider.text("name");
  if (name != "oidc") {
    provider.fail(concat(in_quotes(name), " is not supported, nor is it by kubectl. Use an exec ",
                         "plugin, such as gke-gcloud-auth-plugin or kubelogin"));
  }
  std::string token(trimmed(provider.part("config").text("id-token")));
  if (token.empty()) provider.fail("it has no id-token. Run any kubectl command to get one");
  return token;
}

void read_certificate(const Entry& user, Config& config) {
  const std::string certificate = user.pem("client-certificate");
  if (certificate.empty()) return;
  config.tls.identity = {certificate, user.pem("client-key")};
  if (config.tls.identity.key_pem.empty()) user.fail("its client-certificate has no client-key");
  config.certificate_file = user.file("client-certificate");
  config.key_file = user.file("client-key");
}

void read_credentials(const Entry& user, const Entry& cluster, Config& config) {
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

  const Entry exec = user.part("exec");
  const Entry provider = user.part("auth-provider");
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

}  // namespace

Config read_kubeconfigs(const std::vector<std::string>& paths, const std::string& context) {
  Kubeconfig merged;
  for (const std::string& path : paths) merged.merge(path);
  const Entry& chosen = merged.context(context);

  Config config{.source = "kubeconfig " + in_quotes(merged.paths())};
  if (!chosen.text("namespace").empty()) config.ns = chosen.text("namespace");
  const Entry& cluster = merged.entry("cluster", chosen.text("cluster"));
  read_cluster(cluster, config);
  const std::string name = chosen.text("user");
  if (name.empty() || (!config.server.tls && !merged.has("user", name))) return config;
  const Entry& user = merged.entry("user", name);
  // Credentials never travel in the clear. Impersonation does: without it, `kubectl proxy` would
  // give us more rights than were meant.
  if (config.server.tls) read_credentials(user, cluster, config);
  read_impersonation(user, config.identity);
  return config;
}

}  // namespace rootward::detail
