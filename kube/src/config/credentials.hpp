// Keeps our credentials current as files rotate and plugins' answers expire. Thread-safe.
#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "client/call.hpp"
#include "config.hpp"
#include "rootward/http/client.hpp"

namespace rootward::detail {

// What one request is sent with. Certificates belong to connections, so new ones get a new pool.
struct Login {
  http::Client connections;
  std::string token;
};

class Credentials {
 public:
  // `config` must outlive this. Throws Error (BadInput).
  explicit Credentials(const Config& config);

  // The same pointer until something changes. Waits for the plugin, within the call's time.
  std::shared_ptr<const Login> current(const Call& call);

  // Each makes the next current() read the files again. After a 401, it also runs the plugin again.
  void expire_files();
  void rejected(const std::shared_ptr<const Login>& login);

 private:
  void use_tls(http::ClientTlsOptions tls);
  void use_token(const std::string& token);
  std::vector<std::string> reread_files();  // returns the problems that are new
  void await_plugin(std::unique_lock<std::mutex>& lock, const Call& call);
  void ask_plugin(Duration timeout, const std::stop_token& stop);

  const Config& config_;

  std::mutex mutex_;
  http::ClientTlsOptions tls_;
  std::shared_ptr<const Login> login_;
  std::chrono::steady_clock::time_point next_read_;
  std::map<std::string, bool> unusable_;  // by file

  Time plugin_expiry_ = Time::min();
  bool plugin_running_ = false;
  std::uint64_t plugin_runs_ = 0;  // that have ended
  std::optional<Error> plugin_error_;
  std::condition_variable_any plugin_ended_;
  // Not a caller's thread: one with a short deadline would kill a slow plugin every time.
  std::jthread plugin_thread_;
};

}  // namespace rootward::detail
