// A TCP relay from a loopback port to the local cluster's API server, which can go silent.
#pragma once

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "rootward/testing/cluster.hpp"
#include "rootward/testing/host.hpp"

namespace rootward::testing {

class Relay {
 public:
  explicit Relay(const Cluster& cluster)
      : upstream_(std::stoi(cluster.server().substr(cluster.server().rfind(':') + 1))) {
    const int port = free_port();
    if (!on_loopback(::bind, listener_, port) || ::listen(listener_, 64) != 0) {
      throw std::runtime_error("the relay cannot listen");
    }
    const auto only = [](std::string_view field, const Json& value) {
      return Json::array({{{"name", "relay"}, {field, value}}});
    };
    const Json config{
        {"clusters", only("cluster", {{"server", "https://127.0.0.1:" + std::to_string(port)},
                                      {"certificate-authority", cluster.ca_file()}})},
        {"users", only("user", {{"token", cluster.token()}})},
        {"contexts", only("context", {{"cluster", "relay"}, {"user", "relay"}})},
        {"current-context", "relay"}};
    kubeconfig_ = folder_.write("kubeconfig", config.dump());
    thread_ = std::jthread([this](const std::stop_token& stop) { accept_all(stop); });
  }
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay() {
    thread_ = {};
    ::close(listener_);
  }

  const std::string& kubeconfig() const { return kubeconfig_; }
  // Connections stay open, and what is sent is lost.
  void cut() { cut_ = true; }
  void reconnect() { cut_ = false; }
  std::size_t bytes_from_server() const { return bytes_from_server_; }

 private:
  static int new_socket() { return ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

  static bool on_loopback(int (*call)(int, const sockaddr*, socklen_t), int socket, int port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<std::uint16_t>(port));
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  }

  void accept_all(const std::stop_token& stop) {
    std::vector<std::jthread> connections;
    for (pollfd watched{listener_, POLLIN, 0}; !stop.stop_requested();) {
      if (::poll(&watched, 1, 20) != 1) continue;
      connections.emplace_back([this, stop, near = ::accept4(listener_, {}, {}, SOCK_CLOEXEC)] {
        const int far = new_socket();
        if (on_loopback(::connect, far, upstream_)) carry(near, far, stop);
        ::close(far);
        ::close(near);
      });
    }
  }

  void carry(int near, int far, const std::stop_token& stop) {
    std::array<pollfd, 2> ends{{{near, POLLIN, 0}, {far, POLLIN, 0}}};
    std::array<char, 16384> bytes{};
    while (!stop.stop_requested() && ::poll(ends.data(), ends.size(), 20) >= 0) {
      for (const std::size_t from : {0U, 1U}) {
        if (ends[from].revents == 0) continue;
        const ssize_t size = ::read(ends[from].fd, bytes.data(), bytes.size());
        if (size <= 0) return;
        if (from == 1) bytes_from_server_ += static_cast<std::size_t>(size);
        if (!cut_ && ::send(ends[1 - from].fd, bytes.data(), size, MSG_NOSIGNAL) != size) return;
      }
    }
  }

  const int upstream_;
  const int listener_ = new_socket();
  TempDir folder_;
  std::string kubeconfig_;
  std::atomic<bool> cut_ = false;
  std::atomic<std::size_t> bytes_from_server_ = 0;
  std::jthread thread_;
};

}  // namespace rootward::testing
