#include "proxy_tunnel.hpp"

#include <fmt/core.h>

#include "parser.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"

namespace rootward::http {
namespace {

constexpr std::size_t kMaxHeadBytes = std::size_t{32} << 10;
constexpr const char* kWrongLogin =
    "it refuses us. Check the user and password in its URL, as in USER:PASSWORD@HOST";

[[noreturn]] void fail_tunnel(const std::string& why) {
  throw Failure(Failure::Type::Network, why);
}

std::string read_exactly(const ProxyStream& stream, std::size_t size) {
  std::string bytes(size, '\0');
  for (std::span<char> rest(bytes); !rest.empty();) {
    const std::size_t got = stream.read(rest);
    if (got == 0) fail_tunnel("it closed the connection. Check the scheme of its URL");
    rest = rest.subspan(got);
  }
  return bytes;
}

void request_http_tunnel(const ProxyStream& stream, const Proxy& proxy, const Address& server) {
  std::string request = "CONNECT " + server.text() + " HTTP/1.1\r\n";
  append_headers(request, {{"Host", server.text()}});
  append_headers(request, proxy_authorization(proxy));
  stream.write(request + "\r\n");

  Parser parser(Parser::Of::Response, kMaxHeadBytes);
  for (std::string input; !parser.has_head();) {
    input += read_exactly(stream, 1);  // what follows the head is the server's
    if (parser.feed(input) != Parser::Problem::None) {
      fail_tunnel("its answer is not HTTP. Check the scheme of its URL");
    }
  }
  const int status = parser.message().status;
  if (status == 407) fail_tunnel(kWrongLogin);
  if (status / 100 != 2) {
    fail_tunnel(
        fmt::format("it answered HTTP {} {}. If the server should be reached directly, list it in "
                    "NO_PROXY or drop proxy-url",
                    status, status_text(status)));
  }
}

std::string with_length(const std::string& text) {
  if (text.size() > 255) fail_tunnel("the server's name is too long for SOCKS5");
  return static_cast<char>(text.size()) + text;
}

std::string socks_address(const Address& server) {
  const std::string ip = ip_bytes(server.host);
  const std::string out =
      ip.empty() ? '\3' + with_length(server.host) : (ip.size() == 4 ? '\1' : '\4') + ip;
  return out + static_cast<char>(server.port >> 8U) + static_cast<char>(server.port & 0xffU);
}

// RFC 1928, and RFC 1929 for the password.
void request_socks_tunnel(const ProxyStream& stream, const Proxy& proxy, const Address& server) {
  const auto ask = [&](const std::string& question, std::size_t answer_size) {
    stream.write(question);
    return read_exactly(stream, answer_size);
  };
  constexpr char kOpen = 0;
  constexpr char kPassword = 2;
  const std::string methods =
      proxy.user.empty() ? std::string{kOpen} : std::string{kOpen, kPassword};
  const std::string chosen = ask('\5' + with_length(methods), 2);
  if (chosen[0] != '\5') fail_tunnel("its answer is not SOCKS5. Check the scheme of its URL");
  if (methods.find(chosen[1]) == std::string::npos) fail_tunnel(kWrongLogin);
  if (chosen[1] == kPassword &&
      ask('\1' + with_length(proxy.user) + with_length(proxy.password), 2)[1] != 0) {
    fail_tunnel(kWrongLogin);
  }

  const std::string reply = ask(std::string{'\5', '\1', '\0'} + socks_address(server), 4);
  if (reply[1] != 0) {
    fail_tunnel(fmt::format("it could not or would not reach the server (SOCKS5 reply {})",
                            static_cast<unsigned char>(reply[1])));
  }
  // The proxy's own address and port follow.
  std::size_t size = reply[3] == '\1' ? 4 : 16;
  if (reply[3] == '\3') size = static_cast<unsigned char>(read_exactly(stream, 1)[0]);
  read_exactly(stream, size + 2);
}

}  // namespace

bool is_forwarded(const Endpoint& endpoint) {
  return endpoint.proxy && endpoint.proxy->scheme != Proxy::Scheme::Socks5 && !endpoint.url.tls;
}

Headers proxy_authorization(const Proxy& proxy) {
  if (proxy.user.empty() && proxy.password.empty()) return {};
  const std::string login = detail::base64_encode(proxy.user + ":" + proxy.password);
  return {{"Proxy-Authorization", "Basic " + login}};
}

void ask_for_tunnel(const ProxyStream& stream, const Proxy& proxy, const Address& server) {
  (proxy.scheme == Proxy::Scheme::Socks5 ? request_socks_tunnel : request_http_tunnel)(
      stream, proxy, server);
}

std::unique_ptr<Socket> connect_through_proxy(const Endpoint& endpoint, Wait& wait) {
  const Proxy& proxy = *endpoint.proxy;
  try {
    auto socket = std::make_unique<Socket>(proxy.address, wait);
    if (proxy.scheme == Proxy::Scheme::Https) {
      socket->start_tls(endpoint.tls ? *endpoint.tls : TlsContext::client({}), proxy.address.host,
                        wait);
    }
    if (!is_forwarded(endpoint)) {
      ask_for_tunnel({.read = [&](std::span<char> into) { return socket->read(into, wait); },
                      .write = [&](std::string_view bytes) { socket->write(bytes, wait); }},
                     proxy, endpoint.url.address);
    }
    return socket;
  } catch (const Failure& failure) {
    throw Failure(failure.type(), fmt::format("the proxy {}: {}", proxy.text(), failure.what()));
  }
}

}  // namespace rootward::http
