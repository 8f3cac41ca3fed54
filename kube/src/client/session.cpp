#include "session.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <utility>

#include "rootward/base/backoff.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/kube/version.hpp"
#include "wire/json_framing.hpp"
#include "wire/protobuf.hpp"

namespace rootward::detail {
namespace {

using Clock = std::chrono::steady_clock;
using FailureType = http::Failure::Type;

constexpr int kMostRetries = 10;
constexpr std::size_t kMaxErrorBytes = std::size_t{4} << 20;

ErrorCode code_of(FailureType type) {
  switch (type) {
    case FailureType::BadSetting:
      return ErrorCode::BadInput;
    case FailureType::Timeout:
      return ErrorCode::Timeout;
    case FailureType::Stopped:
      return ErrorCode::Stopped;
    case FailureType::Protocol:
      return ErrorCode::BadResponse;
    default:
      return ErrorCode::Unreachable;
  }
}

// A gateway's error page may repeat the request's headers.
std::string without_secrets(std::string text, const Config& config, const Login& login) {
  std::vector<std::string> secrets{login.token};
  secrets.emplace_back(split(http::header(config.identity, "Authorization"), ' ').back());
  if (config.proxy && !config.proxy->password.empty()) {
    secrets.push_back(base64_encode(config.proxy->user + ":" + config.proxy->password));
  }
  constexpr std::string_view kMask = "[hidden]";
  for (const std::string& secret : secrets) {
    if (secret.size() < kMask.size()) continue;  // it may be an ordinary word of the message
    boost::algorithm::replace_all(text, secret, kMask);
  }
  return text;
}

// How long to wait before sending a rejected request again; empty if it is not to be sent again.
std::optional<Duration> retry_wait(const http::ClientResponse& response, const Error& error) {
  auto asked = parse_duration(fmt::format("{}s", http::header(response.headers(), "Retry-After")));
  if (response.status() == 429) {
    asked = asked.value_or(std::chrono::seconds(1));
  } else if (response.status() < 500 || error.code() == ErrorCode::Expired) {
    return std::nullopt;  // a version that the server has not reached calls for a new list
  }
  if (!asked) return std::nullopt;
  const Duration least = std::max(*asked, Duration(50));
  return Backoff(least, least).between(least, least * 5 / 4);
}

Duration hangup_wait(int tries) {
  return std::min<Duration>(Duration(50) * (1 << std::min(tries, 5)), std::chrono::seconds(1));
}

}  // namespace

Session::Session(Config config, std::shared_ptr<const Interception> interception)
    : config_(std::move(config)),
      server_(config_.server.text()),
      interception_(std::move(interception)),
      credentials_(config_) {}

http::ClientRequest Session::request_for(const Call& call, const std::string& bearer) const {
  const bool watch = call.stream_time != Duration(0);
  http::ClientRequest request{.method = call.method,
                              .target = call.target,
                              .headers = config_.identity,
                              .body = call.body,
                              .head_timeout = call.timeout,
                              .body_timeout = watch ? call.stream_time : call.timeout,
                              .silence_timeout = call.silence_time,
                              .gather = call.gather,
                              .stop = call.stop,
                              .on_readable = call.on_readable};
  request.headers.emplace_back("User-Agent", fmt::format("rootward/{}", version()));
  request.headers.emplace_back("Accept", call.accept);
  if (!bearer.empty()) request.headers.emplace_back("Authorization", "Bearer " + bearer);
  if (!call.content_type.empty()) request.headers.emplace_back("Content-Type", call.content_type);
  if (config_.compress && !watch) request.headers.emplace_back("Accept-Encoding", "gzip");
  return request;
}

void Session::log_warnings(const Call& call, const http::Headers& headers) {
  for (const auto& [name, value] : headers) {
    if (lowercase(name) != "warning") continue;  // gateways change its case
    std::unique_lock lock(mutex_);
    if (warnings_seen_.size() > 256) warnings_seen_.clear();
    if (!warnings_seen_.insert(stable_hash(value)).second) continue;
    lock.unlock();
    log::warning("the API server warns: " + warning_text(value), {{"request", call.action}});
  }
}

std::shared_ptr<const RequestHooks> Session::hooks() {
  const std::lock_guard lock(mutex_);
  return hooks_;
}

void Session::set_hooks(RequestHooks hooks) {
  auto shared = std::make_shared<const RequestHooks>(std::move(hooks));
  const std::lock_guard lock(mutex_);
  hooks_.swap(shared);
}

http::ClientResponse Session::send_once(const Call& call, const Login& login) {
  const std::shared_ptr<const RequestHooks> current = hooks();
  if (current->before) current->before();
  try {
    http::ClientResponse response = login.connections.send(request_for(call, login.token));
    if (current->after) current->after(call.method, response.status());
    return response;
  } catch (const http::Failure& failure) {
    if (current->after && failure.type() != FailureType::Stopped) current->after(call.method, 0);
    throw;
  }
}

http::ClientResponse Session::send(const Call& call, std::shared_ptr<const Login>& login) {
  try {
    return send_once(call, *login);
  } catch (const http::Failure& failure) {
    if (failure.type() != FailureType::Tls) throw;
    credentials_.expire_files();  // the CA may have just been rotated
    const auto failed = std::exchange(login, credentials_.current(call));
    if (login == failed || call.method != "GET") throw;
  }
  return send_once(call, *login);
}

http::ClientResponse Session::open(const Call& call) {
  const auto deadline = Clock::now() + call.timeout;
  std::shared_ptr<const Login> login = credentials_.current(call);
  bool renewed = false;
  int tries = 1;
  const auto waited_to_retry = [&](std::optional<Duration> wait) {
    if (!wait || tries > kMostRetries || Clock::now() + *wait > deadline) return false;
    if (!sleep_for(*wait, call.stop)) throw http::Failure(FailureType::Stopped, "stopped");
    return true;
  };
  for (;; ++tries) {
    std::optional<http::ClientResponse> answer;
    try {
      answer = send(call, login);
    } catch (const http::Hangup&) {
      // A write may have been carried out. A watch has a back-off of its own, and must say at once
      // that it is not current.
      const bool read = call.method == "GET" && call.stream_time == Duration(0);
      if (!read || !waited_to_retry(hangup_wait(tries))) throw;
      continue;
    }
    http::ClientResponse& response = *answer;
    log_warnings(call, response.headers());
    if (response.status() / 100 == 2) return std::move(response);

    // After a 401, or when the server itself asks for another try, even a write can go again.
    const Error error =
        api_error(call, response.status(),
                  without_secrets(response.read_all(kMaxErrorBytes), config_, *login));
    if (response.status() == 401) {
      if (!std::exchange(renewed, true)) {
        credentials_.rejected(login);
        const auto rejected = std::exchange(login, credentials_.current(call));
        if (login != rejected) continue;
      }
      throw call.failure(
          error.code(),
          fmt::format("{} does not accept the credentials of {} (HTTP 401). Renew them", server_,
                      config_.source),
          error.status(), error.reason());
    }
    if (!config_.server.tls && response.status() == 400 && contains(error.what(), "HTTPS")) {
      throw call.failure(
          ErrorCode::BadInput,
          fmt::format("{} expects TLS. Start the server's address with https:// in {}", server_,
                      config_.source));
    }
    if (!waited_to_retry(retry_wait(response, error))) throw Error(error);
  }
}

void Session::stream_from_server(const Call& call, const BodyReader& reader) try {
  http::ClientResponse response = open(call);
  if (reader.opened) reader.opened(is_protobuf(response));
  for (auto piece = response.read(); !piece.empty(); piece = response.read()) reader.piece(piece);
} catch (...) {
  rethrow(call);
}

void Session::rethrow(const Call& call) try { throw; } catch (const http::Failure& failure) {
  throw Error(
      code_of(failure.type()),
      fmt::format("cannot {} at {}: {}{}", call.action, server_, printable(failure.what()),
                  failure.type() == FailureType::Tls
                      ? fmt::format(". Check the server and the certificates of {}", config_.source)
                      : ""));
} catch (const Error& error) {
  if (error.code() == ErrorCode::NotServed) discovery_.forget(call.kind);
  throw;
}

Json Session::fetch(const Call& call) {
  std::string body;
  stream(call, {.piece = [&](std::string_view piece) {
           if (body.size() + piece.size() > kMaxItemBytes) {
             throw call.failure(ErrorCode::BadResponse,
                                fmt::format("the answer is over {} MiB", kMaxItemBytes >> 20U));
           }
           body += piece;
         }});
  return parse_answer(call, body);
}

void set_request_hooks(const Client& client, RequestHooks hooks) {
  ClientAccess::session(client).set_hooks(std::move(hooks));
}

void set_write_hooks(const Client& client, std::weak_ptr<const WriteHooks> hooks) {
  ClientAccess::write_hooks(client)->set(std::move(hooks));
}

Client without_write_hooks(Client client) {
  ClientAccess::write_hooks(client).reset();
  return client;
}

Client with_own_connections(const Client& client) {
  Session& shared = ClientAccess::session(client);
  auto own = std::make_shared<Session>(shared.config(), shared.interception());
  own->set_hooks({.after = shared.hooks()->after});
  Client copy = client;
  ClientAccess::session_pointer(copy) = std::move(own);
  return copy;
}

std::optional<ApiResource> known_resource(const Client& client, const Kind& kind) {
  return ClientAccess::session(client).discovery().known(kind);
}

void forget_resource(const Client& client, const Kind& kind) {
  ClientAccess::session(client).discovery().forget(kind);
}

const std::string& field_manager_of(const Client& client) {
  return ClientAccess::field_manager(client);
}

bool is_protobuf(const http::ClientResponse& response) {
  return http::header(response.headers(), "Content-Type").starts_with(kProtobufType);
}

Json parse_answer(const Call& call, std::string_view body) try {
  return Json::parse(body);
} catch (const Error& error) {
  throw call.failure(ErrorCode::BadResponse,
                     fmt::format("the answer is not the API server's: {}", error.what()));
}

}  // namespace rootward::detail
