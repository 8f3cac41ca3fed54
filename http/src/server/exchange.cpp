#include "exchange.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace rootward::http {
namespace {

// A short header takes ten times its size in memory.
constexpr std::size_t kMostHeaders = 100;
// A chunked body names no size, so past this we assume the largest that is allowed.
constexpr std::size_t kSmallChunkedBytes = std::size_t{16} << 10;

}  // namespace

Exchange::Exchange(const ServerOptions& options)
    : parser_(Parser::Of::Request, options.max_header_bytes),
      max_body_bytes_(options.max_body_bytes) {}

Exchange::Need Exchange::feed(std::string& input) {
  const Message& message = parser_.message();
  for (std::size_t before = 0; before != input.size() && !parser_.done();) {
    before = input.size();
    const Parser::Problem problem = parser_.feed(input);
    if (problem != Parser::Problem::None) {
      error_status_ = problem == Parser::Problem::HeadTooLarge ? 431 : 400;
    } else if (message.headers.size() > kMostHeaders) {
      error_status_ = 431;
    } else if (message.content_length.value_or(message.body.size()) > max_body_bytes_) {
      error_status_ = 413;
    }
    if (error_status_ != 0) {
      Headers().swap(parser_.message().headers);
      return Need::Answer;
    }
  }
  if (parser_.done()) return Need::Answer;
  if (parser_.has_head() && !continued_ && header(message.headers, "Expect") == "100-continue") {
    continued_ = true;
    return Need::Continue;
  }
  return Need::MoreInput;
}

std::size_t Exchange::body_size() {
  const Message& message = parser_.message();
  const std::size_t so_far = message.body.size();
  return message.content_length.value_or(so_far > kSmallChunkedBytes ? max_body_bytes_ : so_far);
}

void Exchange::reserve_body() {
  parser_.message().body.reserve(body_size());
}

ServerResponse Exchange::respond(const Server::Handler& handler) {
  if (error_status_ != 0)
    return {.status = error_status_, .body = std::string(status_text(error_status_)) + "\n"};
  Message& message = parser_.message();
  const std::size_t mark = std::min(message.target.find('?'), message.target.size());
  ServerRequest request{.method = message.method,
                        .path = message.target.substr(0, mark),
                        .query = message.target.substr(std::min(mark + 1, message.target.size())),
                        .headers = std::move(message.headers),
                        .body = std::move(message.body)};
  return handler(request);
}

void Exchange::append_head(const ServerResponse& response, std::string& out) const {
  out += fmt::format("HTTP/1.1 {} {}\r\n", response.status, status_text(response.status));
  append_headers(out, {{"Content-Type", response.content_type}});
  append_headers(out, response.headers);
  if (!keep_alive_) out += "Connection: close\r\n";
  if (!response.stream) {
    out += fmt::format("Content-Length: {}\r\n", response.body.size());
  } else if (chunked_) {
    out += "Transfer-Encoding: chunked\r\n";
  }
  out += "\r\n";
}

void Exchange::append_piece(std::string& out) {
  // The size is written once it is known, so that the piece need not be copied.
  constexpr std::string_view kBlankSize = "00000000\r\n";
  const std::size_t start = out.size();
  if (chunked_) out += kBlankSize;
  const std::size_t content = out.size();
  bool more = true;
  while (more && out.size() == content) more = stream_(out);
  if (!more) stream_ = nullptr;
  if (!chunked_) return;

  if (out.size() == content) {
    out.resize(start);
  } else {
    // Not format_to, which clang 19 cannot link against a libfmt that g++ built.
    fmt::format("{:08x}", out.size() - content).copy(out.data() + start, 8);
    out += "\r\n";
  }
  if (!more) out += "0\r\n\r\n";
}

void Exchange::produce(const Server::Handler& handler, std::string& out) {
  out.clear();
  if (stream_) return append_piece(out);

  const Message& message = parser_.message();
  chunked_ = !message.http_1_0;
  answered_ = true;
  keep_alive_ = !last_ && error_status_ == 0 && chunked_ && parser_.keep_alive();
  ServerResponse response;
  try {
    response = respond(handler);
    append_head(response, out);
  } catch (...) {
    response = {.status = 500, .body = "Internal Server Error\n"};
    out.clear();
    append_head(response, out);
  }
  if (message.method == "HEAD") return;
  stream_ = std::move(response.stream);
  if (stream_) return append_piece(out);
  out += response.body;
}

}  // namespace rootward::http
