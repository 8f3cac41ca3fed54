// Raw TCP on loopback, for what no well-behaved HTTP client or server would do.
#pragma once

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <functional>
#include <list>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "rootward/base/strings.hpp"
#include "rootward/http/gzip.hpp"

namespace rootward::testing {

inline constexpr std::size_t kMiB = std::size_t{1} << 20;

// One socket. A read gives up after a minute, so that a test fails rather than hangs.
class Wire {
 public:
  explicit Wire(int descriptor = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))
      : descriptor_(descriptor) {
    const timeval minute{60, 0};
    setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &minute, sizeof minute);
  }
  Wire(Wire&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), unread_(std::move(other.unread_)) {}
  ~Wire() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  static Wire to(std::uint16_t port, std::string_view opening = {}) {
    Wire wire;
    const sockaddr_in address = loopback(port);
    if (::connect(wire.descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) !=
        0) {
      throw std::runtime_error("cannot connect");
    }
    wire.send(opening);
    return wire;
  }

  std::uint16_t listen() const {
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    auto* const plain = reinterpret_cast<sockaddr*>(&address);
    if (::bind(descriptor_, plain, size) != 0 || ::listen(descriptor_, SOMAXCONN) != 0 ||
        getsockname(descriptor_, plain, &size) != 0) {
      throw std::runtime_error("cannot listen");
    }
    return ntohs(address.sin_port);
  }
  int descriptor() const { return descriptor_; }
  int accept() const { return accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC); }

  // False if the peer has gone.
  bool send(std::string_view bytes) const {
    while (!bytes.empty()) {
      const auto sent = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) return false;
      if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
    }
    return true;
  }

  // Up to the end of `mark`; empty if the peer closes first.
  std::string read_through(std::string_view mark = "\r\n\r\n") {
    while (!detail::contains(unread_, mark)) {
      if (!receive()) return {};
    }
    std::string text = unread_.substr(0, unread_.find(mark) + mark.size());
    unread_.erase(0, text.size());
    return text;
  }

  // Until the peer closes.
  std::string read_rest() {
    while (receive()) {
    }
    return std::exchange(unread_, {}) + (timed_out_ ? "(still open)" : "");
  }

  void hang_up() const { ::shutdown(descriptor_, SHUT_RDWR); }
  // Dissolving a TCP connection sends the peer an RST, and keeps the descriptor ours.
  void reset() const {
    const sockaddr nowhere{AF_UNSPEC, {}};
    if (::connect(descriptor_, &nowhere, sizeof nowhere) != 0) throw std::runtime_error("no reset");
  }

 private:
  static sockaddr_in loopback(std::uint16_t port) {
    return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  }

  bool receive() {
    std::array<char, 16384> piece{};
    const auto size = ::recv(descriptor_, piece.data(), piece.size(), 0);
    if (size > 0) unread_.append(piece.data(), static_cast<std::size_t>(size));
    timed_out_ = size < 0 && errno == EAGAIN;
    return size > 0 || (size < 0 && errno == EINTR);
  }

  int descriptor_;
  std::string unread_;
  bool timed_out_ = false;
};

// Runs a script for each connection, on a thread of its own, and then hangs up.
class ScriptedServer {
 public:
  explicit ScriptedServer(std::function<void(Wire&)> script) : script_(std::move(script)) {}
  ~ScriptedServer() { listener_.hang_up(); }

  std::string url() const { return fmt::format("http://127.0.0.1:{}", port_); }

 private:
  struct Call {
    explicit Call(int descriptor) : wire(descriptor) {}
    Wire wire;
    std::atomic<bool> over = false;
    std::jthread thread;
  };

  void serve() {
    std::list<Call> calls;
    for (int next = listener_.accept(); next >= 0 || errno != EINVAL; next = listener_.accept()) {
      if (next < 0) continue;
      calls.remove_if([](const Call& call) { return call.over.load(); });
      Call& call = calls.emplace_back(next);
      call.thread = std::jthread([this, &call] {
        script_(call.wire);
        call.wire.hang_up();
        call.over = true;
      });
    }
    for (const Call& call : calls) call.wire.hang_up();
  }

  const std::function<void(Wire&)> script_;
  const Wire listener_;
  const std::uint16_t port_ = listener_.listen();
  std::jthread acceptor_{[this] { serve(); }};
};

// `headers` is whole lines.
inline std::string answer(int status, std::string_view body, std::string_view headers = {}) {
  return fmt::format("HTTP/1.1 {} \r\n{}Content-Length: {}\r\n\r\n{}", status, headers, body.size(),
                     body);
}

inline const std::string kChunkedHead = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

// An empty one ends the body.
inline std::string chunk(std::string_view bytes) {
  return fmt::format("{}\r\n{}\r\n", detail::hex(bytes.size()).substr(8), bytes);
}

// `start`, and then `filler` so many times.
inline std::string gzipped(const std::string& start, const std::string& filler = {},
                           int times = 0) {
  int made = 0;
  const http::BodyStream stream = http::gzip([&](std::string& out) {
    out += made == 0 ? start : filler;
    return made++ < times;
  });
  std::string bytes;
  while (stream(bytes)) {
  }
  return bytes;
}

}  // namespace rootward::testing
