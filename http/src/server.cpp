#include "rootward/http/server.hpp"

#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <set>
#include <thread>

#include "exchange.hpp"
#include "rootward/http/failure.hpp"

namespace rootward::http {
namespace {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;
using ErrorCode = boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Tcp = asio::ip::tcp;
using TcpSocket = asio::basic_stream_socket<Tcp, Executor>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;
// One handler type for every operation, so that Asio's templates are instantiated once.
using Done = std::function<void(const ErrorCode&, std::size_t)>;

// Requests in memory may add up to this many of the largest, and this much more.
constexpr std::size_t kLargestRequestsHeld = 4;
constexpr std::size_t kSpareBytesHeld = std::size_t{16} << 20;
constexpr int kPiecesInOneTurn = 32;

class Connection;

struct Shared {
  Server::Handler handler;
  ServerOptions options;
  std::set<std::shared_ptr<Connection>> connections{};  // the I/O thread's alone
  std::function<void(std::function<void()>)> run_on_pool{};
  std::size_t held = 0;  // by every connection's request

  bool holds_too_much() const {
    return held > kSpareBytesHeld &&
           (held - kSpareBytesHeld) / kLargestRequestsHeld > options.max_body_bytes;
  }
  // Closes the connection that has waited longest for its client, of those that hold at least
  // `bytes`. False if all of them wait for the handler.
  bool close_slowest(std::size_t bytes);
};

// Runs on the I/O thread, except for produce(), during which it has no operation under way.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Shared& shared, TcpSocket socket)
      : shared_(shared), socket_(std::move(socket)), timer_(socket_.get_executor()) {}

  void start() {
    ErrorCode ignored;
    ignored = socket_.set_option(Tcp::no_delay(true), ignored);
    allow(shared_.options.request_timeout);
    if (!shared_.options.tls) return next_request();
    const TlsContext context = shared_.options.tls();
    SSL_CTX_up_ref(context.native());  // Asio takes one reference over
    asio::ssl::context settings(context.native());
    tls_.emplace(socket_, settings);
    tls_->async_handshake(
        asio::ssl::stream_base::server,
        [done = then(&Connection::next_request)](const ErrorCode& error) { done(error, 0); });
  }

  void close() {
    ErrorCode ignored;
    ignored = socket_.close(ignored);
    timer_.cancel();
    shared_.held -= std::exchange(held_, 0);
    shared_.connections.erase(shared_from_this());
  }

  std::size_t held() const { return held_; }
  // For its client; the end of time while it waits for the handler.
  Clock::time_point waiting_since() const { return waiting_since_; }

 private:
  Done then(void (Connection::*next)()) {
    return [self = shared_from_this(), next](const ErrorCode& error, std::size_t size) {
      if (error || !self->socket_.is_open()) return self->close();
      self->transferred_ = size;
      try {
        (self.get()->*next)();
      } catch (const std::exception&) {
        self->close();
      }
    };
  }

  void allow(std::chrono::milliseconds time) {
    waiting_since_ = Clock::now();
    timer_.expires_after(time);
    timer_.async_wait([self = shared_from_this()](const ErrorCode& error) {
      if (!error && self->timer_.expiry() <= Clock::now()) self->close();
    });
  }

  void read(void (Connection::*next)()) {
    if (tls_) return tls_->async_read_some(asio::buffer(piece_), then(next));
    socket_.async_read_some(asio::buffer(piece_), then(next));
  }

  void write(void (Connection::*next)()) {
    if (tls_) return asio::async_write(*tls_, asio::buffer(output_), then(next));
    asio::async_write(socket_, asio::buffer(output_), then(next));
  }

  void next_request() {
    exchange_.emplace(shared_.options);
    shared_.held -= std::exchange(held_, 0);
    std::string().swap(output_);
    parse();
  }

  void received() {
    if (std::exchange(idle_, false)) allow(shared_.options.request_timeout);
    input_.append(piece_.data(), transferred_);
    held_ += transferred_;
    shared_.held += transferred_;
    // A probe is never the one to make room: it is within what a head alone may take.
    while (shared_.holds_too_much() && shared_.close_slowest(shared_.options.max_header_bytes)) {
    }
    if (socket_.is_open()) parse();
  }

  void parse() {
    switch (exchange_->feed(input_)) {
      case Exchange::Need::MoreInput:
        return read(&Connection::received);
      case Exchange::Need::Continue:
        output_ = "HTTP/1.1 100 Continue\r\n\r\n";
        return write(&Connection::parse);
      case Exchange::Need::Answer:
        return produce();
    }
  }

  void produce() {
    waiting_since_ = Clock::time_point::max();
    timer_.expires_at(waiting_since_);
    shared_.run_on_pool(
        [this, done = then(&Connection::produced), io = socket_.get_executor()]() mutable {
          ErrorCode error;
          try {
            produce_and_send();
          } catch (...) {
            error = asio::error::fault;  // midway through a body, only hanging up can say so
          }
          asio::post(io, [done = std::move(done), error] { done(error, 0); });
        });
  }

  // Handing each piece to the I/O thread costs more than making it. So while the socket takes them
  // whole, a few go from here.
  void produce_and_send() {
    for (int pieces = 1;; ++pieces) {
      exchange_->produce(shared_.handler, output_);
      if (tls_ || !exchange_->more_to_produce() || pieces == kPiecesInOneTurn) return;
      const auto sent = ::send(socket_.native_handle(), output_.data(), output_.size(),
                               MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent > 0) output_.erase(0, static_cast<std::size_t>(sent));
      if (!output_.empty()) return;
    }
  }

  void produced() {
    allow(shared_.options.write_timeout);
    write(&Connection::sent);
  }

  void sent() {
    if (exchange_->more_to_produce()) return produce();
    if (!exchange_->keep_alive()) return linger();
    idle_ = input_.empty();
    allow(idle_ ? shared_.options.idle_timeout : shared_.options.request_timeout);
    next_request();
  }

  // Closing with unread input resets the connection, which can destroy the answer on its way.
  void linger() {
    ErrorCode ignored;
    ignored = socket_.shutdown(Tcp::socket::shutdown_send, ignored);
    allow(std::chrono::seconds(1));
    discard();
  }
  void discard() { socket_.async_read_some(asio::buffer(piece_), then(&Connection::discard)); }

  Shared& shared_;
  TcpSocket socket_;
  std::optional<asio::ssl::stream<TcpSocket&>> tls_;
  Timer timer_;
  std::optional<Exchange> exchange_;
  std::array<char, 8192> piece_{};
  std::size_t transferred_ = 0;
  std::string input_;
  std::string output_;
  Clock::time_point waiting_since_;
  bool idle_ = false;
  std::size_t held_ = 0;  // of this request
};

bool Shared::close_slowest(std::size_t bytes) {
  std::shared_ptr<Connection> slowest;
  Clock::time_point since = Clock::time_point::max();
  for (const auto& connection : connections) {
    if (connection->held() < bytes || connection->waiting_since() >= since) continue;
    slowest = connection;
    since = connection->waiting_since();
  }
  if (slowest) slowest->close();
  return slowest != nullptr;
}

}  // namespace

class Server::Impl {
 public:
  Impl(Handler handler, ServerOptions options)
      : shared_{std::move(handler), std::move(options)},
        pool_(static_cast<std::size_t>(std::max(shared_.options.handler_threads, 1))) {
    shared_.run_on_pool = [this](std::function<void()> job) { asio::post(pool_, std::move(job)); };
    listen(shared_.options.address);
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
    shared_.connections.clear();
  }

  std::uint16_t port() const { return port_; }

 private:
  void listen(const Address& address) {
    ErrorCode error;
    Tcp::endpoint where(Tcp::v6(), address.port);
    if (!address.host.empty()) {
      where.address(
          asio::ip::make_address(address.host == "localhost" ? "127.0.0.1" : address.host, error));
      if (error) {
        throw Failure(Failure::Type::BadSetting, "its host must be an IP address");
      }
    }
    error = acceptor_.open(where.protocol(), error);
    if (error && address.host.empty()) {  // a kernel without IPv6
      where = Tcp::endpoint(Tcp::v4(), address.port);
      error = acceptor_.open(where.protocol(), error);
    } else if (address.host.empty()) {
      error = acceptor_.set_option(asio::ip::v6_only(false), error);
    }
    if (!error) keep_from_children(acceptor_.native_handle());
    if (!error) error = acceptor_.set_option(Tcp::acceptor::reuse_address(true), error);
    if (!error) error = acceptor_.bind(where, error);
    if (!error) error = acceptor_.listen(Tcp::acceptor::max_listen_connections, error);
    if (error) {
      throw Failure(Failure::Type::BadSetting, error.message());
    }
    port_ = acceptor_.local_endpoint().port();
  }

  static void keep_from_children(int descriptor) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

  void accept() {
    acceptor_.async_accept([this](const ErrorCode& error, TcpSocket socket) {
      if (error) {  // out of descriptors, most likely: trying again at once would spin
        pause_.expires_after(std::chrono::milliseconds(100));
        return pause_.async_wait([this](const ErrorCode&) { accept(); });
      }
      accept();
      keep_from_children(socket.native_handle());
      // Turning newcomers away instead would let idle clients shut out every probe and scrape.
      const bool full = shared_.connections.size() >= shared_.options.max_connections;
      if (full && !shared_.close_slowest(0)) return;
      const auto connection = std::make_shared<Connection>(shared_, std::move(socket));
      shared_.connections.insert(connection);
      try {
        connection->start();
      } catch (const std::exception&) {
        connection->close();  // there is no certificate yet
      }
    });
  }

  Shared shared_;
  asio::io_context io_{1};
  asio::thread_pool pool_;
  asio::basic_socket_acceptor<Tcp, Executor> acceptor_{io_.get_executor()};
  Timer pause_{io_.get_executor()};
  std::uint16_t port_ = 0;
  std::thread thread_;
};

Server::Server(Handler handler, ServerOptions options)
    : impl_(std::make_unique<Impl>(std::move(handler), std::move(options))) {}
Server::~Server() = default;

std::uint16_t Server::port() const {
  return impl_->port();
}

}  // namespace rootward::http
