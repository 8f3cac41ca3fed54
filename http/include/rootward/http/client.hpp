// A blocking client for one server, with pooled HTTP/1.1 connections, and HTTP/2 ones for requests
// that ask to share. Thread-safe.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "rootward/http/headers.hpp"
#include "rootward/http/proxy.hpp"
#include "rootward/http/tls.hpp"
#include "rootward/http/url.hpp"

namespace rootward::http {

struct Endpoint {
  Url url{};
  std::optional<TlsContext> tls{};  // required for https
  std::string server_name{};        // the name to verify, when it is not the URL's host
  std::optional<Proxy> proxy{};     // an https one is checked with `tls` too
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(10);  // with the handshake
  // A shared connection that is quiet for this long is pinged, and given as long again to answer.
  std::chrono::milliseconds ping_after = std::chrono::seconds(15);
};

struct ClientRequest {
  std::string method = "GET";
  std::string target = "/";  // already escaped; goes after the endpoint's path
  Headers headers{};
  std::string body{};
  // The head is the status line and the headers. Each timeout counts only the time spent waiting
  // for the server, so that a slow reader is not cut off.
  std::chrono::milliseconds head_timeout = std::chrono::seconds(30);
  std::chrono::milliseconds body_timeout = std::chrono::seconds(30);
  std::chrono::milliseconds silence_timeout{};  // between the body's bytes; zero: no limit
  std::chrono::milliseconds gather{};  // a busy body is read in batches, this far apart at most
  std::stop_token stop{};
  // If set, a GET shares an HTTP/2 connection where the server offers one. It must not ask for
  // gzip. This is then called whenever idle_until() may have become empty early. It runs on any
  // thread and under the connection's lock, so it must only wake the reader.
  std::function<void()> on_readable{};
};

// A response whose body is still on the wire. Read to its end, it frees the connection for reuse.
class ClientResponse {
 public:
  struct State;
  explicit ClientResponse(std::unique_ptr<State> state);
  ClientResponse(ClientResponse&&) noexcept;
  ClientResponse& operator=(ClientResponse&&) noexcept;
  ~ClientResponse();

  int status() const;
  const Headers& headers() const;

  // The next piece of the decoded body, valid until the next call. Empty at the end.
  std::string_view read();
  std::string read_all(std::size_t limit);

  bool is_shared() const;
  // If it is shared and read() would wait: when that would time out. Frees the last piece.
  std::optional<std::chrono::steady_clock::time_point> idle_until();

 private:
  std::unique_ptr<State> state_;
};

class Client {
 public:
  explicit Client(Endpoint endpoint);

  // Throws Failure. A GET that meets a stale pooled connection is sent again; a write never is.
  ClientResponse send(const ClientRequest& request) const;

  class Pool;

 private:
  std::shared_ptr<Pool> pool_;
};

}  // namespace rootward::http
