#include "rootward/http/client.hpp"

#include <fmt/core.h>
#include <array>
#include <condition_variable>
#include <mutex>

#include "http2.hpp"
#include "limits.hpp"
#include "parser.hpp"
#include "proxy_tunnel.hpp"
#include "rootward/base/process_limits.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/http/gzip.hpp"
#include "socket.hpp"

namespace rootward::http {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMostIdle = 16;
constexpr int kMostHeads = 8;  // of one answer, the interim ones included

std::string authority(const Url& url) {
  std::string host = url.address.text();
  if (url.address.port == (url.tls ? 443 : 80)) host.erase(host.rfind(':'));
  return host;
}

std::string serialize(const Endpoint& endpoint, const ClientRequest& request) {
  const Url& url = endpoint.url;
  for (const unsigned char byte : request.target) {
    if (byte <= ' ' || byte > '~') throw bad_setting("the request's target is not escaped");
  }
  const std::string host = authority(url);
  const bool forwarded = is_forwarded(endpoint);
  std::string out = fmt::format("{} {}{}{} HTTP/1.1\r\n", request.method,
                                forwarded ? "http://" + host : "", url.path, request.target);
  append_headers(out, {{"Host", host}});
  if (forwarded) append_headers(out, proxy_authorization(*endpoint.proxy));
  append_headers(out, request.headers);
  if (request.method != "GET") {
    append_headers(out, {{"Content-Length", std::to_string(request.body.size())}});
  }
  return out + "\r\n" + request.body;
}

Headers http2_fields(const Url& url, const ClientRequest& request) {
  Headers fields{{":method", request.method},
                 {":scheme", "https"},
                 {":authority", authority(url)},
                 {":path", url.path + request.target}};
  fields.insert(fields.end(), request.headers.begin(), request.headers.end());
  return fields;
}

}  // namespace

class Client::Pool {
 public:
  explicit Pool(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  const Endpoint& endpoint() const { return endpoint_; }

  std::unique_ptr<Socket> take_idle() {
    const std::lock_guard lock(mutex_);
    std::erase_if(idle_, [](const Idle& idle) { return Clock::now() - idle.since > kIdleLife; });
    while (!idle_.empty()) {
      auto socket = std::move(idle_.back().socket);
      idle_.pop_back();
      if (socket->is_reusable()) return socket;
    }
    return nullptr;
  }

  void put_idle(std::unique_ptr<Socket> socket) {
    const std::lock_guard lock(mutex_);
    if (idle_.size() < kMostIdle) idle_.push_back({std::move(socket), Clock::now()});
  }

  // If one idle connection was dropped without notice, the others probably were too.
  void drop_idle() {
    const std::lock_guard lock(mutex_);
    idle_.clear();
  }

  std::unique_ptr<Socket> connect(Wait& wait, bool offer_http2 = false) const {
    Address address = endpoint_.url.address;
    if (address.host == "localhost.") address.host.pop_back();  // /etc/hosts has it with no dot
    auto socket = endpoint_.proxy ? connect_through_proxy(endpoint_, wait)
                                  : std::make_unique<Socket>(address, wait);
    if (endpoint_.url.tls) {
      const std::string& name = endpoint_.server_name;
      socket->start_tls(*endpoint_.tls, name.empty() ? endpoint_.url.address.host : name, wait,
                        offer_http2);
    }
    return socket;
  }

  // Returns once the head has come. Null if the server speaks only HTTP/1.1.
  std::unique_ptr<Http2Stream> send_shared(const ClientRequest& request) {
    if (!endpoint_.url.tls || nghttp2() == nullptr) return nullptr;
    for (bool first = true;; first = false) {
      std::unique_ptr<Http2Stream> stream = open_stream(request);
      try {
        if (stream) stream->await_head();
        return stream;
      } catch (const Failure& failure) {
        // The connection may have died unnoticed, or a GOAWAY may have crossed our request.
        if (failure.type() != Failure::Type::Network || !first) throw;
      }
    }
  }

 private:
  // One thread connects at a time, and the others wait to share what it gets.
  std::unique_ptr<Http2Stream> open_stream(const ClientRequest& request) {
    const Headers fields = http2_fields(endpoint_.url, request);
    const auto time = std::min(endpoint_.connect_timeout, request.head_timeout);
    const auto deadline = Clock::now() + time;
    Wait wait(request.stop);
    std::unique_lock lock(sharing_mutex_);
    while (true) {
      if (lacks_http2_) return nullptr;
      std::erase_if(shared_,
                    [](const auto& connection) { return connection->why_closed().has_value(); });
      for (const auto& connection : shared_) {
        if (auto stream = connection->open(fields, request)) return stream;
      }
      wait.check_stop();
      if (Clock::now() >= deadline) throw timed_out("connection", time);
      if (!connecting_) break;
      connected_.wait_until(lock, request.stop, deadline, [this] { return !connecting_; });
    }

    connecting_ = true;
    lock.unlock();
    std::shared_ptr<Http2Connection> connection;
    std::exception_ptr failure;
    try {
      wait.allow(time, "connection");
      connection = connect_shared(wait);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    connecting_ = false;
    connected_.notify_all();
    if (failure) std::rethrow_exception(failure);
    lacks_http2_ = connection == nullptr;
    if (lacks_http2_) return nullptr;
    auto stream = connection->open(fields, request);
    if (!stream) {
      throw connection->why_closed().value_or(
          Failure(Failure::Type::Network, "the server takes no requests"));
    }
    shared_.push_back(std::move(connection));
    return stream;
  }

  std::shared_ptr<Http2Connection> connect_shared(Wait& wait) {
    std::unique_ptr<Socket> socket = connect(wait, true);
    if (socket->speaks_http2()) {
      return std::make_shared<Http2Connection>(std::move(socket), endpoint_.ping_after, wait);
    }
    put_idle(std::move(socket));
    return nullptr;
  }

  struct Idle {
    std::unique_ptr<Socket> socket;
    Clock::time_point since;
  };

  Endpoint endpoint_;
  std::mutex mutex_;
  std::vector<Idle> idle_;

  std::mutex sharing_mutex_;
  std::condition_variable_any connected_;
  std::vector<std::shared_ptr<Http2Connection>> shared_;
  bool connecting_ = false;
  bool lacks_http2_ = false;
};

struct ClientResponse::State {
  State(std::shared_ptr<Client::Pool> owner, const std::stop_token& stop)
      : pool(std::move(owner)), wait(stop) {}

  void exchange(const std::string& bytes, const ClientRequest& request) {
    wait.allow(request.head_timeout, "answer");
    input.clear();
    received = false;
    try {
      socket->write(bytes, wait);
    } catch (const Failure& failure) {
      // A server that rejects a large body hangs up midway, and its answer says why.
      if (failure.type() != Failure::Type::Network) throw;
    }
    int heads = 0;
    do {
      if (++heads > kMostHeads) {
        throw Failure(Failure::Type::Protocol, "the server sends nothing but interim answers");
      }
      parser.emplace(Parser::Of::Response, kMaxAnswerHeadBytes);
      while (!parser->has_head()) advance();
    } while (parser->message().status < 200);
    wait.allow(request.body_timeout, "end to the answer", request.silence_timeout);
    wait.gather(request.gather);
    if (header(parser->message().headers, "Content-Encoding") == "gzip") gunzip.emplace();
    release_if_done();
  }

  // Parses what has arrived, or else waits for more.
  void advance() {
    const std::size_t before = input.size();
    if (parser->feed(input) != Parser::Problem::None) {
      throw Failure(Failure::Type::Protocol,
                    "the answer is not valid HTTP, or its head is too long");
    }
    if (input.size() != before) return;
    std::array<char, 16384> piece;  // one TLS record
    const std::size_t size = socket->read(piece, wait);
    input.append(piece.data(), size);
    if (size == 0 && !received) throw Hangup("the connection closed with no answer");
    received = true;
    if (size == 0 && !parser->feed_end()) {
      throw Failure(Failure::Type::Network, "the connection closed before the answer ended");
    }
  }

  void release_if_done() {
    if (socket && parser->done() && parser->keep_alive() && input.empty()) {
      pool->put_idle(std::move(socket));
    }
  }

  std::string_view read_encoded() {
    std::string& body = parser->message().body;
    body.clear();
    while (body.empty() && !parser->done()) advance();
    release_if_done();
    return body;
  }

  std::shared_ptr<Client::Pool> pool;
  std::unique_ptr<Http2Stream> stream;  // if set, the rest is unused
  Wait wait;
  std::unique_ptr<Socket> socket;
  std::string input;
  bool received = false;  // some of the answer has arrived
  std::optional<Parser> parser;
  std::optional<Gunzip> gunzip;
  std::string_view compressed;
};

ClientResponse::ClientResponse(std::unique_ptr<State> state) : state_(std::move(state)) {}
ClientResponse::ClientResponse(ClientResponse&&) noexcept = default;
ClientResponse& ClientResponse::operator=(ClientResponse&&) noexcept = default;
ClientResponse::~ClientResponse() = default;

int ClientResponse::status() const {
  return is_shared() ? state_->stream->status() : state_->parser->message().status;
}
const Headers& ClientResponse::headers() const {
  return is_shared() ? state_->stream->headers() : state_->parser->message().headers;
}

bool ClientResponse::is_shared() const {
  return state_->stream != nullptr;
}

std::optional<Clock::time_point> ClientResponse::idle_until() {
  return is_shared() ? state_->stream->idle_until() : std::nullopt;
}

std::string_view ClientResponse::read() {
  State& state = *state_;
  if (state.stream) return state.stream->read();
  if (!state.gunzip) return state.read_encoded();
  while (true) {
    const std::string_view plain = state.gunzip->inflate(state.compressed);
    if (!plain.empty()) return plain;
    if (!state.compressed.empty()) continue;
    state.compressed = state.read_encoded();
    if (state.compressed.empty()) break;
  }
  if (!state.gunzip->finished()) {
    throw Failure(Failure::Type::Protocol, "the answer's gzip data is cut short");
  }
  return {};
}

std::string ClientResponse::read_all(std::size_t limit) {
  std::string body;
  for (std::string_view piece = read(); !piece.empty(); piece = read()) {
    if (body.size() + piece.size() > limit) {
      throw Failure(Failure::Type::Protocol,
                    fmt::format("the answer is over the limit of {} bytes", limit));
    }
    body += piece;
  }
  return body;
}

Client::Client(Endpoint endpoint) {
  if (endpoint.url.tls && !endpoint.tls) throw bad_setting("an https endpoint needs TLS settings");
  detail::descriptor_limit();  // raises it, since a watch may hold a connection
  pool_ = std::make_shared<Pool>(std::move(endpoint));
}

ClientResponse Client::send(const ClientRequest& request) const {
  const std::string bytes = serialize(pool_->endpoint(), request);  // which checks it, too
  auto state = std::make_unique<ClientResponse::State>(pool_, request.stop);
  state->wait.check_stop();
  if (request.on_readable && request.method == "GET") state->stream = pool_->send_shared(request);
  if (state->stream) return ClientResponse(std::move(state));
  state->socket = pool_->take_idle();
  if (state->socket) {
    try {
      state->exchange(bytes, request);
      return ClientResponse(std::move(state));
    } catch (const Failure& failure) {
      if (failure.type() != Failure::Type::Stopped) pool_->drop_idle();
      if (failure.type() != Failure::Type::Network || request.method != "GET") throw;
    }
  }
  state->wait.allow(std::min(pool_->endpoint().connect_timeout, request.head_timeout),
                    "connection");
  state->socket = pool_->connect(state->wait);
  state->exchange(bytes, request);
  return ClientResponse(std::move(state));
}

}  // namespace rootward::http
