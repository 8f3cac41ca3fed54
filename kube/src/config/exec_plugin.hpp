// Runs a kubeconfig's credential plugin. What it prints is secret, so no message quotes it.
// Thread-safe.
#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "rootward/http/tls.hpp"
#include "rootward/kube/json.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::detail {

struct ExecPlugin {
  enum class Terminal { Never, IfAvailable, Always };

  std::string api_version{};
  std::string command{};  // without a slash, it is looked for on PATH
  std::vector<std::string> arguments{};
  std::map<std::string, std::string> variables{};  // on top of ours
  std::string install_hint{};
  Terminal terminal = Terminal::IfAvailable;
  Json cluster = nullptr;  // for provideClusterInfo

  std::string title() const;  // for messages
  bool interactive() const;   // whether it gets our standard input
};

struct ExecCredential {
  std::string token{};
  http::KeyPair identity{};
  std::optional<Time> expiry{};
};

// Reads what it printed. Throws Error (Unauthorized).
ExecCredential credential_in(const ExecPlugin& plugin, std::string_view output);

// Kills the plugin at `timeout` or on `stop`. Throws Error (Unauthorized, Timeout or Stopped).
ExecCredential run_plugin(const ExecPlugin& plugin, Duration timeout, const std::stop_token& stop);

}  // namespace rootward::detail
