#include <cstdlib>
#include <utility>

#include "http/src/exchange.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/http/gzip.hpp"
#include "tests/fuzz/targets.hpp"

namespace rootward::fuzz {
namespace {

constexpr std::size_t kLimit = 1024;

void inflate(std::string_view compressed) {
  http::Gunzip gunzip;
  for (std::string_view piece = "?"; !piece.empty() || !compressed.empty();) {
    if (!accepts<http::Failure>([&] { piece = gunzip.inflate(compressed); })) return;
    require(piece.size() <= std::size_t{64} << 10, "gzip data unfolds a piece at a time");
  }
}

// The body, as far as `bytes` are a response.
std::string read_response(std::string_view bytes, std::size_t size) {
  http::Parser parser(http::Parser::Of::Response, kLimit);
  std::string input;
  bool sound = true;
  in_pieces(bytes, size, [&](const std::string& piece) {
    input += piece;
    for (std::size_t before = 0; sound && before != input.size();) {
      before = input.size();
      sound = parser.feed(input) == http::Parser::Problem::None;
    }
  });
  if (sound && !parser.done()) parser.feed_end();
  return parser.message().body;
}

http::ServerResponse echo(const http::ServerRequest& request) {
  if (request.body.size() > kLimit) std::abort();  // an exception would only become a 500
  http::ServerResponse response{
      .body = request.body,
      .headers = {{"Echo", http::query_value(request.query, "a").value_or("")}}};
  if (http::accepts_gzip(http::header(request.headers, "Accept-Encoding"))) {
    response.stream = http::gzip([body = request.body](std::string& out) {
      out += body;
      return false;
    });
  }
  return response;
}

void serve(std::string_view bytes, std::size_t size) {
  const http::ServerOptions options{.max_header_bytes = kLimit, .max_body_bytes = kLimit};
  std::optional<http::Exchange> exchange(std::in_place, options);
  std::string input;
  in_pieces(bytes, size, [&](const std::string& piece) {
    input += piece;
    while (exchange && exchange->feed(input) == http::Exchange::Need::Answer) {
      std::string answer;
      do {
        std::string out;
        exchange->produce(echo, out);
        answer += out;
      } while (exchange->more_to_produce());
      require(
          answer.starts_with("HTTP/1.1 ") && answer.find("\nInjected") > answer.find("\r\n\r\n"),
          "an answer has only our headers");
      if (exchange->keep_alive()) {
        exchange.emplace(options);
      } else {
        exchange.reset();
      }
    }
  });
}

}  // namespace

void exchange(std::string_view input) {
  const std::size_t size = 1 + input.size() % 97;
  serve(input, size);
  inflate(read_response(input, size));
  inflate(input);
}

}  // namespace rootward::fuzz
