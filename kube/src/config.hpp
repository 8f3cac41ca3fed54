// Where the API server is and who we are to it, as found in a kubeconfig or in the Pod.
#pragma once

#include <string>
#include <vector>

#include "rootward/http/headers.hpp"
#include "rootward/http/tls.hpp"
#include "rootward/http/url.hpp"
#include "rootward/kube/client.hpp"

namespace rootward::detail {

struct Config {
  std::string source{};  // for messages: "kubeconfig "/a/b"" or "the Pod's service account"
  http::Url server{};
  std::string server_name{};
  http::ClientTlsOptions tls{};
  std::string token{};
  std::string token_file{};  // beats `token`, and is read again as it rotates
  http::Headers identity{};  // basic authentication and impersonation
  std::string ns = "default";
  bool compress = false;
};

// Tries the sources in their documented order. Throws Error (BadInput).
Config find_config(const ConnectOptions& options);

// Merges the files as kubectl does: the first entry of each name wins. `context` may be empty.
Config read_kubeconfigs(const std::vector<std::string>& paths, const std::string& context);

}  // namespace rootward::detail
