#include "service_proxy.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "rootward/base/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/watch.hpp"
#include "system.hpp"

namespace rootward::testing {
namespace {

constexpr int kTickMilliseconds = 50;  // how soon a stop or a new Service is noticed

// Empty unless `host` is a loopback address, and the call succeeds.
std::optional<Descriptor> open_socket(const std::string& host, std::int64_t port, bool listening) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  if (!host.starts_with("127.") || inet_pton(AF_INET, host.c_str(), &address.sin_addr) != 1) {
    return {};
  }
  Descriptor made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | (listening ? SOCK_NONBLOCK : 0), 0));
  const int on = 1;
  setsockopt(made.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const auto* where = reinterpret_cast<const sockaddr*>(&address);
  const bool opened =
      listening ? bind(made.get(), where, sizeof address) == 0 && listen(made.get(), SOMAXCONN) == 0
                : connect(made.get(), where, sizeof address) == 0;
  if (!opened) return {};
  return made;
}

// False once either side has ended.
bool copy_some(int from, int to, const std::stop_token& stop) {
  std::array<char, 16384> buffer{};
  const ssize_t size = recv(from, buffer.data(), buffer.size(), 0);
  for (ssize_t done = 0; done < size && !stop.stop_requested();) {
    pollfd room{to, POLLOUT, 0};
    if (poll(&room, 1, kTickMilliseconds) <= 0) continue;
    const ssize_t sent = send(to, buffer.data() + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN) return false;
    done += std::max<ssize_t>(sent, 0);
  }
  return size > 0;
}

void relay(int one, int other, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::array<pollfd, 2> ends{{{one, POLLIN, 0}, {other, POLLIN, 0}}};
    if (poll(ends.data(), ends.size(), kTickMilliseconds) <= 0) continue;
    if (ends[0].revents != 0 && !copy_some(one, other, stop)) return;
    if (ends[1].revents != 0 && !copy_some(other, one, stop)) return;
  }
}

struct Door {
  Key service;
  std::string port_name;
  Descriptor socket;
};

}  // namespace

class ServiceProxy::Impl {
 public:
  Impl(const Client& client, const NodeStandIn& nodes)
      : client_(client.with_stop(stop_.get_token())),
        nodes_(nodes),
        watch_(client_, {"v1", "Service"},
               {.put = [this](const Item& item) { open_doors(item.object()); },
                .erase = [this](const Item& item) { open_doors(item.object(), false); }},
               {.label_selector = "app.kubernetes.io/managed-by=rootward", .quiet = true}),
        thread_([this] { accept_all(); }) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    stop_.request_stop();
    thread_.join();
  }

 private:
  // Keeps the sockets that are still wanted, so that an edit refuses no connection.
  void open_doors(const Object& service, bool exists = true) {
    const std::string ip = service["spec"]["clusterIP"].string_or("");
    const std::lock_guard lock(mutex_);
    std::map<std::string, std::shared_ptr<Door>> before = std::move(doors_[service.key()]);
    doors_.erase(service.key());
    if (!exists) return;
    for (const Json& port : service["spec"]["ports"].items()) {
      const std::string name = port["name"].string_or("");
      const std::string id = fmt::format("{}:{} {}", ip, port["port"].int_or(0), name);
      if (before.contains(id)) {
        doors_[service.key()][id] = before[id];
      } else if (auto socket = open_socket(ip, port["port"].int_or(0), true)) {
        doors_[service.key()][id] =
            std::make_shared<Door>(Door{service.key(), name, std::move(*socket)});
      } else {
        log::debug("cannot forward " + id, {{"service", service.key().text()}});
      }
    }
  }

  void accept_all() {
    std::list<std::future<void>> connections;  // each waits for its thread as it goes
    while (!stop_.stop_requested()) {
      std::vector<std::shared_ptr<Door>> doors;
      std::vector<pollfd> polled;
      {
        const std::lock_guard lock(mutex_);
        for (const auto& [service, own] : doors_) {
          for (const auto& [id, door] : own) {
            doors.push_back(door);
            polled.push_back({door->socket.get(), POLLIN, 0});
          }
        }
      }
      poll(polled.data(), polled.size(), kTickMilliseconds);
      for (std::size_t i = 0; i < doors.size(); ++i) {
        if (polled[i].revents == 0) continue;
        Descriptor caller(accept4(polled[i].fd, nullptr, nullptr, SOCK_CLOEXEC));
        if (caller.get() < 0) continue;
        connections.push_back(std::async(std::launch::async, &Impl::forward, this,
                                         doors[i]->service, doors[i]->port_name,
                                         std::move(caller)));
      }
      connections.remove_if([](const std::future<void>& connection) {
        return connection.wait_for(Duration::zero()) == std::future_status::ready;
      });
    }
  }

  // Whatever goes wrong, the caller sees its connection end.
  void forward(const Key& service, const std::string& port_name, Descriptor caller) {
    std::vector<std::pair<std::string, std::int64_t>> targets;
    const auto add_targets = [&](const Object& slice) {
      for (const Json& port : slice["ports"].items()) {
        if (port["name"].string_or("") != port_name) continue;
        for (const Json& endpoint : slice["endpoints"].items()) {
          if (!endpoint["conditions"]["ready"].bool_or(true)) continue;
          const Key pod{service.ns, endpoint["targetRef"]["name"].string_or("")};
          targets.emplace_back(nodes_.address(pod), port["port"].int_or(0));
        }
      }
    };
    client_.list(
        {"discovery.k8s.io/v1", "EndpointSlice"}, add_targets,
        {.ns = service.ns, .label_selector = "kubernetes.io/service-name=" + service.name});
    if (targets.empty()) return;
    const auto& [host, port] = targets[turn_++ % targets.size()];
    if (const auto callee = open_socket(host, port, false)) {
      relay(caller.get(), callee->get(), stop_.get_token());
    }
  }

  std::stop_source stop_;
  const Client client_;
  const NodeStandIn& nodes_;
  std::atomic<std::size_t> turn_ = 0;
  std::mutex mutex_;
  std::map<Key, std::map<std::string, std::shared_ptr<Door>>> doors_;
  Watch watch_;
  std::thread thread_;
};

ServiceProxy::ServiceProxy(const Client& client, const NodeStandIn& nodes)
    : impl_(std::make_unique<Impl>(client, nodes)) {}
ServiceProxy::~ServiceProxy() = default;

}  // namespace rootward::testing
