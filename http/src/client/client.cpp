#include "rootward/http/client.hpp"

#include <fmt/core.h>
#include <array>
#include <mutex>

#include "parser.hpp"
#include "proxy_tunnel.hpp"
#include "rootward/base/process_limits.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/http/gzip.hpp"
#include "socket.hpp"

namespace rootward::http {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kIdleLife = std::chrono::seconds(60);  // the API server closes them after 90
constexpr std::size_t kMostIdle = 16;
constexpr int kMostHeads = 8;                           // of one answer, the interim ones included
constexpr std::size_t kMaxAnswerHeadBytes = 256 << 10;  // room for many Warning headers

std::string serialize(const Endpoint& endpoint, const ClientRequest& request) {
  const Url& url = endpoint.url;
  for (const unsigned char byte : request.target) {
    if (byte <= ' ' || byte > '~') throw bad_setting("the request's target is not escaped");
  }
  std::string host = url.address.text();
  if (url.address.port == (url.tls ? 443 : 80)) host.erase(host.rfind(':'));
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

  std::unique_ptr<Socket> connect(Wait& wait) const {
    Address address = endpoint_.url.address;
    if (address.host == "localhost.") address.host.pop_back();  // /etc/hosts has it with no dot
    auto socket = endpoint_.proxy ? connect_through_proxy(endpoint_, wait)
                                  : std::make_unique<Socket>(address, wait);
    if (endpoint_.url.tls) {
      const std::string& name = endpoint_.server_name;
      socket->start_tls(*endpoint_.tls, name.empty() ? endpoint_.url.address.host : name, wait);
    }
    return socket;
  }

 private:
  struct Idle {
    std::unique_ptr<Socket> socket;
    Clock::time_point since;
  };

  Endpoint endpoint_;
  std::mutex mutex_;
  std::vector<Idle> idle_;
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
  return state_->parser->message().status;
}
const Headers& ClientResponse::headers() const {
  return state_->parser->message().headers;
}

std::string_view ClientResponse::read() {
  State& state = *state_;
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
  detail::descriptor_limit();  // raises it, since each watch holds a connection
  pool_ = std::make_shared<Pool>(std::move(endpoint));
}

ClientResponse Client::send(const ClientRequest& request) const {
  const std::string bytes = serialize(pool_->endpoint(), request);
  auto state = std::make_unique<ClientResponse::State>(pool_, request.stop);
  state->wait.check_stop();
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
