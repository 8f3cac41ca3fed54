#include "rootward/http/server.hpp"

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/thread_pool.hpp>
#include <future>
#include <thread>

#include "connection.hpp"
#include "rootward/http/failure.hpp"

namespace rootward::http {

namespace asio = boost::asio;
using serving::Clock;
using serving::Connection;
using serving::ErrorCode;
using serving::Tcp;
using serving::TcpSocket;

class Server::Impl {
 public:
  Impl(Handler handler, ServerOptions options)
      : state_(std::move(handler), std::move(options), io_.get_executor()),
        pool_(static_cast<std::size_t>(std::max(state_.options.handler_threads, 1))) {
    state_.run_on_pool = [this](std::function<void()> job) { asio::post(pool_, std::move(job)); };
    listen(state_.options.address);
    accept();
    thread_ = std::thread([this] { io_.run(); });
  }

  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    io_.stop();
    thread_.join();
    pool_.stop();
    pool_.join();
    state_.connections.clear();
  }

  std::uint16_t port() const { return port_; }

  void drain(std::chrono::milliseconds delay, std::chrono::milliseconds longest) {
    constexpr auto kTick = std::chrono::milliseconds(20);
    const Clock::time_point start = Clock::now();
    if (state_.draining.exchange(true)) return;
    std::this_thread::sleep_for(delay);
    // New connections show that some proxy still routes to this Pod.
    while (Clock::now() < start + 3 * delay &&
           Clock::now() < last_accepted_.load() + state_.options.stall_timeout) {
      std::this_thread::sleep_for(kTick);
    }
    const Clock::time_point deadline = Clock::now() + longest;
    while (Clock::now() < deadline) {
      const auto done = std::make_shared<std::promise<bool>>();
      std::future<bool> all_closed = done->get_future();
      asio::post(io_, std::function<void()>([this, done] { done->set_value(close_unused()); }));
      if (all_closed.get()) return;
      std::this_thread::sleep_for(kTick);
    }
  }

 private:
  void listen(const Address& address) {
    ErrorCode error;
    Tcp::endpoint where(Tcp::v6(), address.port);
    if (!address.host.empty()) {
      where.address(
          asio::ip::make_address(address.host == "localhost" ? "127.0.0.1" : address.host, error));
      if (error) throw bad_setting("its host must be an IP address");
    }
    error = acceptor_.open(where.protocol(), error);
    if (error && address.host.empty()) {  // a kernel without IPv6
      where = Tcp::endpoint(Tcp::v4(), address.port);
      error = acceptor_.open(where.protocol(), error);
    } else if (address.host.empty()) {
      error = acceptor_.set_option(asio::ip::v6_only(false), error);
    }
    if (!error) close_on_exec(acceptor_.native_handle());
    if (!error) error = acceptor_.set_option(Tcp::acceptor::reuse_address(true), error);
    if (!error) error = acceptor_.bind(where, error);
    if (!error) error = acceptor_.listen(Tcp::acceptor::max_listen_connections, error);
    if (error) throw bad_setting(error.message());
    port_ = acceptor_.local_endpoint().port();
  }

  static void close_on_exec(int descriptor) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

  void accept() {
    acceptor_.async_accept([this](const ErrorCode& error, TcpSocket socket) {
      if (error) {
        if (!acceptor_.is_open()) return;
        if (error == asio::error::no_descriptors && state_.close_slowest()) return accept();
        pause_.expires_after(std::chrono::milliseconds(100));  // trying again at once would spin
        return pause_.async_wait(serving::Done([this](const ErrorCode&) { accept(); }));
      }
      accept();
      close_on_exec(socket.native_handle());
      last_accepted_ = Clock::now();
      // Rejecting new connections instead would let idle clients shut out every probe and scrape.
      const bool full = state_.connections.size() >= state_.options.max_connections;
      if (full && !state_.close_slowest()) return state_.note_shed(Shed::Connection);
      const auto connection = std::make_shared<Connection>(state_, std::move(socket));
      state_.connections.insert(connection);
      connection->start();
    });
  }

  // Stops listening, and closes what carries no request. True once nothing is left.
  bool close_unused() {
    ErrorCode ignored;
    ignored = acceptor_.close(ignored);
    const Clock::time_point long_ago = Clock::now() - state_.options.stall_timeout;
    for (const auto& connection : std::set(state_.connections)) {
      if (connection->has_request() || connection->has_unread_input()) continue;
      if (connection->idle() || connection->waiting_since() < long_ago) connection->close();
    }
    return state_.connections.empty();
  }

  asio::io_context io_{1};
  asio::executor_work_guard<serving::Executor> keep_running_{io_.get_executor()};
  serving::ServerState state_;
  asio::thread_pool pool_;
  asio::basic_socket_acceptor<Tcp, serving::Executor> acceptor_{io_.get_executor()};
  serving::Timer pause_{io_.get_executor()};
  std::uint16_t port_ = 0;
  std::atomic<Clock::time_point> last_accepted_{};
  std::thread thread_;
};

Server::Server(Handler handler, ServerOptions options)
    : impl_(std::make_unique<Impl>(std::move(handler), std::move(options))) {}
Server::~Server() = default;

std::uint16_t Server::port() const {
  return impl_->port();
}

void Server::drain(std::chrono::milliseconds delay, std::chrono::milliseconds longest) {
  impl_->drain(delay, longest);
}

}  // namespace rootward::http
