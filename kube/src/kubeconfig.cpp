// Reads kubeconfig files. No message here may quote a credential.
#include <map>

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

  std::string text(std::string_view key) const {
    const Json& value = body[key];
    if (!value.is_null() && !value.is_string() && !value.is_int()) {
      fail(concat(key, " must be a string"));
    }
    return name_in(value);
  }

  bool flag(std::string_view key) const {
    if (!body[key].is_null() && !body[key].is_bool()) fail(concat(key, " must be true or false"));
    return body[key].bool_or(false);
  }

  std::string file(std::string_view key) const {
    std::string name = text(key);
    if (name.empty() || name.starts_with('/')) return name;
    return path.substr(0, path.rfind('/') + 1) + name;
  }

  // The content of KEY's file, or of KEY-data.
  std::string pem(const std::string& key) const {
    const std::string data = text(key + "-data");
    const std::string name = file(key);
    if (!data.empty() && !name.empty()) fail(concat("give ", key, " or ", key, "-data, not both"));
    if (data == "DATA+OMITTED" || data == "REDACTED") {
      fail(key + "-data was left out by `kubectl config view`. Save it again with --raw");
    }
    std::string content;
    try {
      content = name.empty() ? base64_decode(data) : read_file(name, key);
    } catch (const Error& error) {
      fail(name.empty() ? concat(key, "-data: ", error.what()) : error.what());
    }
    if (content.empty() && !name.empty()) fail(concat(key, ' ', in_quotes(name), " is empty"));
    return content;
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
      for (const Json& item : list.items()) {
        const std::string name = name_in(item["name"]);
        entries_[section].try_emplace(
            name, Entry{path, concat(section, ' ', in_quotes(name)), item[section]});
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
  config.tls.verify = !cluster.flag("insecure-skip-tls-verify");
  if (!config.tls.verify && !config.tls.ca_pem.empty()) {
    cluster.fail("give a certificate authority or insecure-skip-tls-verify, not both");
  }
  if (!cluster.text("proxy-url").empty()) {
    cluster.fail("proxy-url is not supported. Point server at `kubectl proxy` instead");
  }
  config.compress = !cluster.flag("disable-compression") && !config.server.address.is_loopback();
}

void read_impersonation(const Entry& user, http::Headers& headers) {
  if (!user.text("as").empty()) headers.emplace_back("Impersonate-User", user.text("as"));
  if (!user.text("as-uid").empty()) headers.emplace_back("Impersonate-Uid", user.text("as-uid"));
  for (const Json& group : user.body["as-groups"].items()) {
    headers.emplace_back("Impersonate-Group", name_in(group));
  }
  for (const Json::Member& extra : user.body["as-user-extra"].members()) {
    for (const Json& value : extra.value.items()) {
      headers.emplace_back("Impersonate-Extra-" + http::percent_encode(extra.key), name_in(value));
    }
  }
}

void read_user(const Entry& user, Config& config) {
  config.token = trimmed(user.text("token"));
  if (config.token == "REDACTED") {
    user.fail("its token was left out by `kubectl config view`. Save it again with --raw");
  }
  config.token_file = user.file("tokenFile");
  http::KeyPair& identity = config.tls.identity;
  identity = {user.pem("client-certificate"), user.pem("client-key")};
  if (identity.certificate_pem.empty() != identity.key_pem.empty()) {
    user.fail("client-certificate and client-key go together, and one is missing");
  }
  const bool has_token = !config.token.empty() || !config.token_file.empty();
  if (!user.text("username").empty() && !has_token) {
    config.identity.emplace_back(
        "Authorization",
        "Basic " + base64_encode(user.text("username") + ":" + user.text("password")));
  }
  read_impersonation(user, config.identity);
  for (const std::string_view plugin : {"exec", "auth-provider"}) {
    if (!user.body[plugin].is_null() && !has_token && identity.key_pem.empty()) {
      user.fail(concat(plugin,
                       " credentials are not supported. Give a token, a tokenFile or a "
                       "client certificate, or point server at `kubectl proxy`"));
    }
  }
}

}  // namespace

Config read_kubeconfigs(const std::vector<std::string>& paths, const std::string& context) {
  Kubeconfig merged;
  for (const std::string& path : paths) merged.merge(path);
  const Entry& chosen = merged.context(context);

  Config config{.source = "kubeconfig " + in_quotes(merged.paths())};
  if (!chosen.text("namespace").empty()) config.ns = chosen.text("namespace");
  read_cluster(merged.entry("cluster", chosen.text("cluster")), config);
  // Credentials never travel in the clear.
  if (config.server.tls && !chosen.text("user").empty()) {
    read_user(merged.entry("user", chosen.text("user")), config);
  }
  return config;
}

}  // namespace rootward::detail
