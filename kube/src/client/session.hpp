// Sends requests to the API server, and retries them. Copies of a Client share one Session, and so
// its connections, credentials and discovery. Thread-safe.
#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "cache/watch_threads.hpp"
#include "call.hpp"
#include "config/config.hpp"
#include "config/credentials.hpp"
#include "discovery.hpp"
#include "rootward/http/client.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/detail/interception.hpp"

namespace rootward::detail {

struct BodyReader {
  // The server has accepted the call, and says whether it answers in protobuf.
  std::function<void(bool protobuf)> opened{};
  std::function<void(std::string_view)> piece{};
};

class Session {
 public:
  explicit Session(Config config, std::shared_ptr<const Interception> interception = {});

  // Each throws Error unless the server answers 2xx. Discovery forgets a kind that is not served.
  void stream(const Call& call, const BodyReader& reader);
  Json fetch(const Call& call);
  // For a reader that takes a watch's body at its own pace. While it opens and reads, it must pass
  // what it catches to rethrow().
  http::ClientResponse open_watch(const Call& call);
  // Turns the exception being handled into an Error, if it is the http layer's.
  [[noreturn]] void rethrow(const Call& call);

  const Config& config() const { return config_; }
  const std::string& server() const { return server_; }
  Discovery& discovery() { return discovery_; }
  WatchThreads& watch_threads() { return watch_threads_; }
  const std::shared_ptr<const Interception>& interception() const { return interception_; }
  std::shared_ptr<const RequestHooks> hooks();
  void set_hooks(RequestHooks hooks);

 private:
  // Only stream() and open_watch() may send, so that no request gets round the interception.
  void stream_from_server(const Call& call, const BodyReader& reader);
  http::ClientResponse send_once(const Call& call, const Login& login);
  http::ClientResponse open(const Call& call);
  http::ClientRequest request_for(const Call& call, const std::string& bearer) const;
  http::ClientResponse send(const Call& call, std::shared_ptr<const Login>& login);
  void log_warnings(const Call& call, const http::Headers& headers);

  const Config config_;
  const std::string server_;
  const std::shared_ptr<const Interception> interception_;  // usually null
  Credentials credentials_;
  Discovery discovery_;
  WatchThreads watch_threads_;

  std::mutex mutex_;
  std::set<std::uint64_t> warnings_seen_;
  std::shared_ptr<const RequestHooks> hooks_ = std::make_shared<const RequestHooks>();
};

// The write hooks of a Client and its copies.
class WriteHookSlot {
 public:
  void set(std::weak_ptr<const WriteHooks> hooks) {
    const std::lock_guard lock(mutex_);
    hooks_ = std::move(hooks);
  }
  std::shared_ptr<const WriteHooks> get() const {
    const std::lock_guard lock(mutex_);
    return hooks_.lock();
  }

 private:
  mutable std::mutex mutex_;
  std::weak_ptr<const WriteHooks> hooks_;
};

// The parts of a Client that the rest of this library builds calls from.
struct ClientAccess {
  static Client make(std::shared_ptr<Session> session, const ConnectOptions& options) {
    return {std::move(session), options};
  }
  static Session& session(const Client& client) { return *client.session_; }
  static auto& session_pointer(Client& client) { return client.session_; }
  static auto& protobuf(auto& client) { return client.protobuf_; }
  static auto& write_hooks(auto& client) { return client.write_hooks_; }
  static const std::string& field_manager(const Client& client) { return client.field_manager_; }
  static Call new_call(const Client& client) {
    return {.timeout = client.timeout_, .stop = client.stop_};
  }
};

bool is_protobuf(const http::ClientResponse& response);

// Parses a server's answer. Throws Error (BadResponse).
Json parse_answer(const Call& call, std::string_view body);

}  // namespace rootward::detail
