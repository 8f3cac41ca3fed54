// A server's connections, and the memory that they share. All of it runs on the I/O thread, except
// for Connection::produce_and_send(). Only server.cpp includes it, since Asio is slow to compile.
//
// A connection takes a TLS session, then a slot among the active ones, then memory for a large
// body, always in that order. While it waits for one it reads nothing, so the kernel holds its
// client back.
#pragma once

#include <array>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <set>

#include "channel.hpp"
#include "exchange.hpp"
#include "rootward/base/process_limits.hpp"
#include "semaphore.hpp"

namespace rootward::http::serving {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;
using ErrorCode = boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Tcp = asio::ip::tcp;
using TcpSocket = asio::basic_stream_socket<Tcp, Executor>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;
// One handler type for every operation, so that Asio's templates are instantiated once.
using Done = std::function<void(const ErrorCode&)>;

inline constexpr std::size_t kPieceBytes = std::size_t{16} << 10;  // a whole TLS record
inline constexpr std::size_t kProgressBytes = std::size_t{64} << 10;
inline constexpr std::size_t kWorthReleasing = std::size_t{512} << 10;
inline constexpr int kPiecesInOneJob = 32;

class Connection;

class ServerState {
 public:
  ServerState(Server::Handler handles, ServerOptions given, const Executor& io)
      : handler(std::move(handles)),
        options(std::move(given)),
        sessions(options.max_sessions),
        active(options.max_active),
        bodies(std::max(options.max_held_bytes, options.max_body_bytes)),
        queue_timer_(io),
        release_timer_(io) {}

  // Serves the queues soon, and closes slow clients for as long as others wait.
  void serve_queues(std::chrono::milliseconds after = {});
  // Closes the connection that has waited longest for its client, of those that hold a share of
  // `wanted` and have stalled for longer than `stall_timeout`; without `wanted`, of all. False if
  // there is none.
  bool close_slowest(const Semaphore* wanted = nullptr);
  void note_freed(std::size_t bytes);
  void note_shed(Shed what) const {
    if (options.on_shed) options.on_shed(what);
  }

  const Server::Handler handler;
  const ServerOptions options;
  Semaphore sessions;
  Semaphore active;
  Semaphore bodies;
  std::set<std::shared_ptr<Connection>> connections;
  std::function<void(std::function<void()>)> run_on_pool;
  std::array<char, kPieceBytes> piece{};
  std::atomic<bool> draining = false;

 private:
  Timer queue_timer_;
  Timer release_timer_;
  bool serving_queues_ = false;
  std::size_t freed_ = 0;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(ServerState& server, TcpSocket socket)
      : server_(server),
        socket_(std::move(socket)),
        channel_(socket_.native_handle()),
        timer_(socket_.get_executor()) {}

  void start() {
    ErrorCode ignored;
    ignored = socket_.set_option(Tcp::no_delay(true), ignored);
    ignored = socket_.non_blocking(true, ignored);
    set_deadline(server_.options.request_timeout);
    await(State::WantsRead, server_.options.tls ? &Connection::open_session : &Connection::wake);
  }

  void close() {
    const auto self = shared_from_this();
    ErrorCode ignored;
    ignored = socket_.close(ignored);
    timer_.cancel();
    server_.note_freed(server_.sessions.release(this) * kSessionBytes);
    release_limits();
    server_.connections.erase(self);
  }

  // Since when it has waited for its client. The clock's maximum while the client waits for us.
  Clock::time_point waiting_since() const { return waiting_since_; }
  bool has_unread_input() const {
    ErrorCode ignored;
    return reading_ && socket_.available(ignored) > 0;
  }
  bool idle() const { return idle_; }  // between requests
  bool has_request() const { return exchange_ != nullptr; }

 private:
  using State = Channel::State;
  using Next = void (Connection::*)();

  Done then(Next next) {
    return [self = shared_from_this(), next](const ErrorCode& error) {
      if (error || !self->socket_.is_open()) return self->close();
      self->reading_ = false;
      try {
        (self.get()->*next)();
      } catch (const std::exception&) {
        self->close();  // such as when there is no certificate yet
      }
    };
  }

  void set_deadline(std::chrono::milliseconds time) {
    waiting_since_ = Clock::now();
    timer_.expires_after(time);
    timer_.async_wait(Done([self = shared_from_this()](const ErrorCode& error) {
      if (!error && self->timer_.expiry() <= Clock::now()) self->close();
    }));
  }

  void await(State state, Next next) {
    if (state == State::Closed) return close();
    reading_ = state == State::WantsRead;
    socket_.async_wait(reading_ ? TcpSocket::wait_read : TcpSocket::wait_write, then(next));
  }

  // Whether it has its share. If not, `again` runs once it has.
  bool acquire(Semaphore& limiter, std::size_t amount, Next again) {
    if (limiter.is_held_by(this) || limiter.take(this, amount)) return true;
    waiting_since_ = Clock::time_point::max();
    limiter.enqueue(this, amount, [this, done = then(again)] {
      waiting_since_ = Clock::now();
      asio::post(socket_.get_executor(), std::function<void()>([done] { done({}); }));
    });
    server_.serve_queues();
    return false;
  }

  void release_limits() {
    exchange_.reset();
    std::string().swap(output_);
    server_.active.release(this);
    server_.note_freed(server_.bodies.release(this));
    server_.serve_queues();
  }

  void open_session() {
    if (!acquire(server_.sessions, 1, &Connection::open_session) ||
        !acquire(server_.active, 1, &Connection::open_session)) {
      return;
    }
    if (channel_.tls() == nullptr) channel_.start_tls(server_.options.tls(), Channel::Side::Server);
    const State state = channel_.handshake().state;
    if (state != State::Done) return await(state, &Connection::open_session);
    waiting_since_ = Clock::now();
    wake();
  }

  void wake() {
    if (std::exchange(idle_, false)) set_deadline(server_.options.request_timeout);
    if (acquire(server_.active, 1, &Connection::wake)) receive();
  }

  void receive() {
    while (true) {
      if (!input_.empty() && !exchange_) exchange_ = std::make_unique<Exchange>(server_.options);
      const auto need = exchange_ ? exchange_->feed(input_) : Exchange::Need::MoreInput;
      if (need == Exchange::Need::Answer) return produce();
      if (need == Exchange::Need::Continue) {
        output_ = "HTTP/1.1 100 Continue\r\n\r\n";
        return send();
      }
      if (const std::size_t body = exchange_ ? exchange_->body_size() : 0; body > kPieceBytes) {
        if (!acquire(server_.bodies, body, &Connection::receive)) return;
        exchange_->reserve_body();
      }
      const Channel::Step step = channel_.read(server_.piece);
      if (step.state != State::Done) {
        if (exchange_) return await(step.state, &Connection::receive);
        release_limits();
        return await(step.state, &Connection::wake);
      }
      input_.append(server_.piece.data(), step.bytes);
      progress_ += step.bytes;
      if (progress_ >= kProgressBytes) {
        progress_ = 0;
        waiting_since_ = Clock::now();
      }
    }
  }

  void produce() {
    waiting_since_ = Clock::time_point::max();
    timer_.expires_at(waiting_since_);
    if (exchange_->too_large()) server_.note_shed(Shed::TooLarge);
    // Only we can close a connection without losing a request that is on its way.
    if (server_.draining || server_.sessions.has_queue()) exchange_->make_last();
    server_.run_on_pool(
        [this, done = then(&Connection::produced), io = socket_.get_executor()]() mutable {
          ErrorCode error;
          try {
            produce_and_send();
          } catch (...) {
            error = asio::error::fault;  // midway through a body, only hanging up can say so
          }
          asio::post(io, std::function<void()>([done = std::move(done), error] { done(error); }));
        });
  }

  // Handing each piece to the I/O thread costs more than making it. So while the socket takes them
  // whole, a few go from here. Nothing else touches a connection that waits for us.
  void produce_and_send() {
    for (int pieces = 1;; ++pieces) {
      exchange_->produce(server_.handler, output_);
      if (!exchange_->more_to_produce() || pieces == kPiecesInOneJob) return;
      if (flush() != State::Done) return;
    }
  }

  State flush() {
    while (written_ < output_.size()) {
      const Channel::Step step = channel_.write(std::string_view(output_).substr(written_));
      if (step.state != State::Done) return step.state;
      written_ += step.bytes;
    }
    output_.clear();
    written_ = 0;
    return State::Done;
  }

  void produced() {
    set_deadline(server_.options.write_timeout);
    send();
  }

  void send() {
    if (const State state = flush(); state != State::Done) return await(state, &Connection::send);
    if (!exchange_->answered()) return receive();
    if (exchange_->more_to_produce()) return produce();
    const bool keep_alive = exchange_->keep_alive();
    release_limits();
    if (!keep_alive) return linger();
    if (!input_.empty()) {
      set_deadline(server_.options.request_timeout);
      return wake();
    }
    std::string().swap(input_);
    idle_ = true;
    set_deadline(server_.options.idle_timeout);
    await(State::WantsRead, &Connection::wake);
  }

  // Closing with unread input resets the connection, which can destroy the answer on its way.
  void linger() {
    std::string().swap(input_);
    ErrorCode ignored;
    ignored = socket_.shutdown(Tcp::socket::shutdown_send, ignored);
    set_deadline(std::chrono::seconds(1));
    discard();
  }

  void discard() {
    const State state = Channel(socket_.native_handle()).read(server_.piece).state;
    await(state == State::Closed ? state : State::WantsRead, &Connection::discard);
  }

  ServerState& server_;
  TcpSocket socket_;
  Channel channel_;
  Timer timer_;
  std::unique_ptr<Exchange> exchange_;  // from a request's first byte to its answer's last
  std::string input_;
  std::string output_;
  std::size_t written_ = 0;   // of output_
  std::size_t progress_ = 0;  // bytes read since the last that counted as progress
  Clock::time_point waiting_since_;
  bool idle_ = false;
  bool reading_ = false;
};

inline void ServerState::serve_queues(std::chrono::milliseconds after) {
  if (!sessions.has_queue() && !active.has_queue() && !bodies.has_queue()) return;
  const Clock::time_point now = Clock::now();
  if (queue_timer_.expiry() <= now && serving_queues_) return;
  serving_queues_ = true;
  queue_timer_.expires_at(now + after);
  queue_timer_.async_wait(Done([this](const ErrorCode& error) {
    if (error) return;
    for (Semaphore* limiter : {&bodies, &active, &sessions}) {
      do {
        while (const Semaphore::Resume resume = limiter->serve_next()) resume();
      } while (limiter->has_queue() && close_slowest(limiter));
    }
    serving_queues_ = false;
    serve_queues(std::max(options.stall_timeout / 10, std::chrono::milliseconds(1)));
  }));
}

inline bool ServerState::close_slowest(const Semaphore* wanted) {
  Connection* slowest = nullptr;
  Clock::time_point since =
      wanted != nullptr ? Clock::now() - options.stall_timeout : Clock::time_point::max();
  for (const auto& connection : connections) {
    if (connection->waiting_since() >= since) continue;
    if (wanted != nullptr &&
        (!wanted->is_held_by(connection.get()) || connection->has_unread_input())) {
      continue;
    }
    slowest = connection.get();
    since = connection->waiting_since();
  }
  if (slowest == nullptr) return false;
  slowest->close();
  note_shed(Shed::Connection);
  return true;
}

inline void ServerState::note_freed(std::size_t bytes) {
  const bool was_due = freed_ >= kWorthReleasing;
  freed_ += bytes;
  if (was_due || freed_ < kWorthReleasing) return;
  release_timer_.expires_after(std::chrono::seconds(2));
  release_timer_.async_wait(Done([this](const ErrorCode&) {
    freed_ = 0;
    detail::release_free_memory();
  }));
}

}  // namespace rootward::http::serving
