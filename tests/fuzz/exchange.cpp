#include <cstdlib>
#include <utility>

#include "http/src/client/proxy_tunnel.hpp"
#include "http/src/server/exchange.hpp"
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

// How many of a proxy's bytes open a tunnel, if they do.
std::optional<std::size_t> tunnel(const http::Proxy& proxy, std::string_view bytes,
                                  std::size_t size) {
  std::size_t taken = 0;
  const auto read = [&](std::span<char> into) {
    const std::size_t got = bytes.copy(into.data(), std::min(into.size(), size), taken);
    taken += got;
    return got;
  };
  const bool open = accepts_or_explains<http::Failure>([&] {
    http::ask_for_tunnel({read, [](std::string_view) {}}, proxy, {"api.cluster.test", 443});
  });
  return open ? std::optional(taken) : std::nullopt;
}

void read_proxy_answer(std::string_view bytes) {
  for (const char* url : {"http://a.test", "socks5://a.test", "socks5://me:password@a.test"}) {
    const http::Proxy proxy = http::Proxy::parse(url);
    if (const auto taken = tunnel(proxy, bytes, bytes.size())) {
      require(tunnel(proxy, std::string(bytes.substr(0, *taken)) + "\x16\x03", 1) == taken,
              "what follows a proxy's answer is left for TLS");
    }
  }
}

}  // namespace

void exchange(std::string_view input) {
  const std::size_t size = 1 + input.size() % 97;
  serve(input, size);
  inflate(read_response(input, size));
  inflate(input);
  read_proxy_answer(input);
}

}  // namespace rootward::fuzz
