// The one HTTP/1.1 server: one I/O thread, and a bounded pool that runs the handler.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "rootward/http/headers.hpp"
#include "rootward/http/tls.hpp"
#include "rootward/http/url.hpp"

namespace rootward::http {

struct ServerRequest {
  std::string method{};
  std::string path{};   // as sent, without the query
  std::string query{};  // without the "?"
  Headers headers{};
  std::string body{};
};

// Appends the next piece of a body, and returns false after the last. Runs on the handler pool, one
// call at a time, and only once the client has taken the piece before.
using BodyStream = std::function<bool(std::string& out)>;

struct ServerResponse {
  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body{};
  Headers headers{};
  BodyStream stream{};  // replaces `body`
};

// What a server dropped to stay within its limits: a request that is too large, or a connection.
enum class Shed { TooLarge, Connection };

// About the memory of an idle TLS session, and the most that a handshake or a small request adds.
inline constexpr std::size_t kSessionBytes = std::size_t{16} << 10;
inline constexpr std::size_t kActiveBytes = std::size_t{96} << 10;

struct ServerOptions {
  Address address{.host = "127.0.0.1"};  // port 0 picks a free one
  std::function<TlsContext()> tls{};     // asked for each connection, so certificates can change
  int handler_threads = 2;
  std::size_t max_connections = 256;  // past it, the connection that has waited longest is closed
  std::size_t max_header_bytes = std::size_t{32} << 10;
  std::size_t max_body_bytes = std::size_t{64} << 10;
  std::chrono::milliseconds request_timeout = std::chrono::seconds(10);  // first byte to last
  std::chrono::milliseconds write_timeout = std::chrono::seconds(30);    // for each piece
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(120);

  // Past these, clients wait. Meanwhile, one that has kept us waiting for `stall_timeout` is
  // closed.
  std::size_t max_sessions = 256;                     // of TLS
  std::size_t max_active = 256;                       // handshakes and requests under way
  std::size_t max_held_bytes = std::size_t{1} << 20;  // of bodies in all; the largest always fits
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(1);
  std::function<void(Shed)> on_shed{};  // called on the I/O thread
};

class Server {
 public:
  using Handler = std::function<ServerResponse(ServerRequest&)>;  // it may take the body

  // Listens at once, or throws Failure. A handler that throws answers 500.
  Server(Handler handler, ServerOptions options);
  ~Server();  // closes every connection and waits for running handlers

  std::uint16_t port() const;

  // Ends without failing a request. Each answer closes its connection from now on. It listens for
  // `delay` more, or up to three times that while new connections arrive, and then waits up to
  // `longest` for the requests under way. Later calls do nothing.
  void drain(std::chrono::milliseconds delay, std::chrono::milliseconds longest);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rootward::http
