// Where the API server is and who we are to it, as found in a kubeconfig or in the Pod.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exec_plugin.hpp"
#include "rootward/http/headers.hpp"
#include "rootward/http/proxy.hpp"
#include "rootward/http/tls.hpp"
#include "rootward/http/url.hpp"
#include "rootward/kube/client.hpp"

namespace rootward::detail {

struct Config {
  std::string source{};  // for messages: "kubeconfig "/a/b"" or "the Pod's service account"
  http::Url server{};
  std::string server_name{};
  std::optional<http::Proxy> proxy{};
  http::ClientTlsOptions tls{};
  std::string token{};
  // Each that is named is read again as it rotates, and beats its content above.
  std::string token_file{};
  std::string ca_file{};
  std::string certificate_file{};
  std::string key_file{};
  std::optional<ExecPlugin> exec{};  // only where there is no other credential
  http::Headers identity{};          // basic authentication and impersonation
  std::string ns{};                  // empty only until find_config fills in the default
  bool compress = false;
};

// Tries the sources in their documented order. Throws Error (BadInput).
Config find_config(const ConnectOptions& options);

// Merges the files as kubectl does: the first entry of each name wins. If neither they nor the
// options choose a cluster, it throws, or returns nothing where `has_fallback`.
std::optional<Config> read_kubeconfigs(const std::vector<std::string>& paths,
                                       const ConnectOptions& options, bool has_fallback = false);
// The Pod's own settings, with the overrides on top.
Config with_overrides(const Config& pod, const KubeconfigOverrides& overrides);

// Throws Error (BadInput) if it is blank, too.
std::string read_credential_file(const std::string& path, std::string_view what);

}  // namespace rootward::detail
