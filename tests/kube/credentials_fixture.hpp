// What the tests of credentials share: certificates, an API server that trusts them, a gateway in
// front of it, and ways to ask whom that server takes us for.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <mutex>

#include "rootward/base/environment.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/client.hpp"
#include "rootward/http/server.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {

using detail::base64_encode;
using ::testing::HasSubstr;
using ::testing::Not;

// Made by the openssl program, as people's are.
class Certificates {
 public:
  // `key` is a command that writes one. Without an issuer, it is a root.
  http::KeyPair make(const std::string& name, const std::string& issuer = "",
                     bool authority = false,
                     Arguments key = {"ecparam", "-name", "prime256v1", "-genkey",
                                      "-noout"}) const {
    key.insert(key.begin() + 1, {"-out", name + ".key"});
    openssl(key);
    Arguments request{"req",  "-x509",       "-config", "/dev/null",   "-key",   name + ".key",
                      "-out", name + ".crt", "-subj",   "/CN=" + name, "-addext"};
    request.emplace_back(authority || issuer.empty()
                             ? "basicConstraints=critical,CA:TRUE"
                             : "subjectAltName=IP:127.0.0.1,IP:::1,DNS:gateway.test");
    if (!issuer.empty())
      request.insert(request.end(), {"-CA", issuer + ".crt", "-CAkey", issuer + ".key"});
    openssl(request);
    return {folder.read(name + ".crt"), folder.read(name + ".key")};
  }

  TempDir folder;

 private:
  void openssl(Arguments arguments) const {
    arguments.insert(arguments.begin(), "openssl");
    const RunResult result = run(arguments, {.directory = folder.path()});
    if (result.exit_code != 0) throw std::runtime_error("openssl failed: " + result.err);
  }
};

struct World {
  Certificates certificates;
  std::string root = certificates.make("root").certificate_pem;
  std::string middle = certificates.make("middle", "root", true).certificate_pem;
  http::KeyPair serving = certificates.make("serving", "root");
  Cluster cluster{
      {.controllers = false,
       .nodes = 0,
       .api_server_flags = {"--client-ca-file=" + certificates.folder.path("root.crt")}}};
  std::string ca = detail::read_file(cluster.ca_file(), "the CA");
  Account ada = cluster.service_account({"default", "ada"});
  Account bob = cluster.service_account({"default", "bob"});
};

inline World& world() {
  static World one;
  return one;
}

inline std::uint16_t api_port() {
  return http::Url::parse(world().cluster.server()).address.port;
}

// Ends TLS with a certificate of its own, and passes what is under `prefix` to the API server.
class Gateway {
 public:
  explicit Gateway(const http::KeyPair& identity, std::string prefix = "",
                   const std::string& host = "127.0.0.1")
      : prefix_(std::move(prefix)) {
    http::ServerOptions options{.address = {host}};
    if (!identity.key_pem.empty()) {
      present(identity);
      options.tls = [this] {
        const std::lock_guard lock(mutex_);
        return *tls_;
      };
    }
    server_.emplace([this](const http::ServerRequest& request) { return pass(request); }, options);
    url = http::Url{tls_.has_value(), {host, server_->port()}, prefix_}.text();
  }

  void present(const http::KeyPair& identity) {
    const std::lock_guard lock(mutex_);
    tls_ = http::TlsContext::server(identity);
  }

  // Of the last request.
  std::string header(std::string_view name) {
    const std::lock_guard lock(mutex_);
    return std::string(http::header(headers_, name));
  }

  std::string url;

 private:
  http::ServerResponse pass(const http::ServerRequest& request) {
    std::unique_lock lock(mutex_);
    headers_ = request.headers;
    lock.unlock();
    if (!request.path.starts_with(prefix_ + "/")) {
      std::string page = "no route for this request:\n";
      http::append_headers(page, request.headers);
      return {.status = 400, .body = page};
    }
    http::ClientRequest onward{.method = request.method,
                               .target = request.path.substr(prefix_.size()) + "?" + request.query,
                               .body = request.body};
    for (const char* name : {"Accept", "Authorization", "Content-Type"}) {
      onward.headers.emplace_back(name, http::header(request.headers, name));
    }
    auto response = upstream_.send(onward);
    // Closed each time, so that a new certificate shows at once.
    return {.status = response.status(),
            .content_type = std::string(http::header(response.headers(), "Content-Type")),
            .body = response.read_all(std::size_t{1} << 24),
            .headers = {{"Connection", "close"}}};
  }

  const std::string prefix_;
  const http::Client upstream_{{.url = http::Url::parse(world().cluster.server()),
                                .tls = http::TlsContext::client({.ca_pem = world().ca})}};
  std::mutex mutex_;
  std::optional<http::TlsContext> tls_;
  http::Headers headers_;
  std::optional<http::Server> server_;
};

inline std::string who_am_i(const Client& client) try {
  const Object review =
      client.create({{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "SelfSubjectReview"}});
  return review["status"]["userInfo"]["username"].as_string();
} catch (const Error& error) {
  return error.what();
}

class CredentialsTest : public ::testing::Test {
 protected:
  // `changes` go on top; null removes.
  static Json cluster_with(const Json& changes = {}) {
    Json cluster{{"server", world().cluster.server()},
                 {"certificate-authority-data", base64_encode(world().ca)}};
    for (const auto& [key, value] : changes.members()) {
      cluster.set(key, value);
      if (value.is_null()) cluster.erase(key);
    }
    return cluster;
  }

  static Json behind(const Gateway& gateway, const std::string& ca = world().root) {
    return {{"server", gateway.url}, {"certificate-authority-data", base64_encode(ca)}};
  }

  static std::string kubeconfig(const Json& user, const Json& cluster = cluster_with()) {
    return fmt::format(
        "apiVersion: v1\nkind: Config\ncurrent-context: here\ncontexts:\n- name: here\n  context: "
        "{{cluster: there, user: me}}\nclusters:\n- name: there\n  cluster: {}\nusers:\n- name: "
        "me\n  user: {}\n",
        cluster.dump(), user.dump());
  }

  Client connect(const Json& user, const Json& cluster = cluster_with()) const {
    return Client::connect({.kubeconfig = folder.write("config", kubeconfig(user, cluster))});
  }

  // Reading `text` from KUBECONFIG, unless `env` says otherwise. PATH holds only the test's
  // plugins.
  RunResult run_with(const Arguments& argv, std::string_view text, Environment env) const {
    env.insert({{"KUBECONFIG", folder.write("config", text)},
                {"HOME", folder.path("home")},
                {"PATH", folder.path("bin")}});
    return run(argv, {.env = env, .directory = "/"});
  }

  RunResult status(std::string_view text, const Environment& env = {}) const {
    return run_with({built_program("rootward"), "status"}, text, env);
  }

  RunResult kubectl(std::string_view text, const Environment& env = {}) const {
    return run_with({find_tool("kubectl"), "get", "deployments"}, text, env);
  }

  // Our users have no rights, so each program's refusal says whom the server took it for.
  void expect_user(const std::string& user, std::string_view text,
                   const Environment& env = {}) const {
    EXPECT_THAT(kubectl(text, env).err, HasSubstr("User \"" + user + "\" cannot list"));
    EXPECT_THAT(status(text, env).err, HasSubstr("user \"" + user + "\" may not list"));
  }

  RunResult expect_refusal(const std::string& words, std::string_view text,
                           const Environment& env = {}) const {
    RunResult result = status(text, env);
    EXPECT_EQ(result.exit_code, 2);
    EXPECT_THAT(result.err, HasSubstr(words));
    EXPECT_EQ(result.out, "");
    return result;
  }

  TempDir folder;
  const Certificates& certificates = world().certificates;
  const Account& ada = world().ada;
  const Account& bob = world().bob;
  const Json as_ada{{"token", ada.token()}};
};

}  // namespace rootward::testing
