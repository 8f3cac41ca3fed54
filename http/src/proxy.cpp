#include "rootward/http/proxy.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "rootward/http/failure.hpp"

namespace rootward::http {
namespace {

struct KnownScheme {
  std::string_view name;
  Proxy::Scheme scheme;
  std::string_view port;
};

constexpr std::array<KnownScheme, 4> kSchemes{{{"http", Proxy::Scheme::Http, "80"},
                                               {"https", Proxy::Scheme::Https, "443"},
                                               {"socks5", Proxy::Scheme::Socks5, "1080"},
                                               {"socks5h", Proxy::Scheme::Socks5, "1080"}}};

std::string in_lower_case(std::string_view text) {
  std::string out(text);
  for (char& letter : out) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return out;
}

// 4 or 16 bytes; none if `host` is a name.
std::string ip_bytes(std::string_view host) {
  const std::string text(host);
  std::array<char, 16> bytes{};
  if (inet_pton(AF_INET, text.c_str(), bytes.data()) == 1) return {bytes.data(), 4};
  if (inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1) return {bytes.data(), bytes.size()};
  return {};
}

bool in_network(const std::string& ip, std::string_view network, const std::string& length) {
  const std::string base = ip_bytes(network);
  std::size_t bits = 0;
  const char* end = length.data() + length.size();
  const auto read = std::from_chars(length.data(), end, bits);
  if (read.ec != std::errc() || read.ptr != end) return false;
  if (ip.empty() || ip.size() != base.size() || bits > 8 * ip.size()) return false;
  for (std::size_t bit = 0; bit < bits; ++bit) {
    if (((ip[bit / 8] ^ base[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool matches(const Address& server, std::string_view entry) {
  if (entry == "*") return true;
  const std::string ip = ip_bytes(server.host);
  if (const std::size_t slash = entry.find('/'); slash != std::string_view::npos) {
    return in_network(ip, entry.substr(0, slash), std::string(entry.substr(slash + 1)));
  }
  const std::size_t colon = entry.rfind(':');
  if (colon != std::string_view::npos && !entry.ends_with(']') && ip_bytes(entry).empty()) {
    if (entry.substr(colon + 1) != std::to_string(server.port)) return false;
    entry = entry.substr(0, colon);
  }
  if (entry.starts_with('[') && entry.ends_with(']')) entry = entry.substr(1, entry.size() - 2);
  if (!ip.empty()) return ip == ip_bytes(entry);

  const std::string host = in_lower_case(server.host);
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) return host.ends_with(entry);
  return !entry.empty() && ("." + host).ends_with("." + std::string(entry));
}

}  // namespace

Proxy Proxy::parse(std::string_view text) {
  std::string name = "http";
  if (const std::size_t end = text.find("://"); end != std::string_view::npos) {
    name = in_lower_case(text.substr(0, end));
    text.remove_prefix(end + 3);
  }
  const auto* known = std::find_if(kSchemes.begin(), kSchemes.end(),
                                   [&](const KnownScheme& one) { return one.name == name; });
  if (known == kSchemes.end()) {
    throw Failure(Failure::Type::BadSetting, "it must start with http://, https:// or socks5://");
  }
  Proxy proxy{.scheme = known->scheme};
  // The last @, so that no part of an unescaped password can be taken for a host and shown.
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    const std::size_t colon = std::min(text.find(':'), at);
    proxy.user = percent_decode(text.substr(0, colon));
    if (colon < at) proxy.password = percent_decode(text.substr(colon + 1, at - colon - 1));
    text.remove_prefix(at + 1);
  }
  std::string authority(text.substr(0, text.find('/')));
  if (authority.find(':') == std::string_view::npos || authority.ends_with(']')) {
    authority.append(":").append(known->port);
  }
  proxy.address = Url::parse(authority).address;
  if (proxy.scheme == Scheme::Socks5 && std::max(proxy.user.size(), proxy.password.size()) > 255) {
    throw Failure(Failure::Type::BadSetting, "SOCKS5 takes a user and password of up to 255 bytes");
  }
  return proxy;
}

std::string Proxy::text() const {
  return std::string(kSchemes.at(static_cast<std::size_t>(scheme)).name) + "://" + address.text();
}

bool bypasses_proxy(const Address& server, std::string_view no_proxy) {
  if (server.is_loopback()) return true;
  const std::string list = in_lower_case(no_proxy) + ",";
  for (std::size_t start = 0; start < list.size();) {
    const std::size_t end = list.find_first_of(", \t\r\n", start);
    if (matches(server, std::string_view(list).substr(start, end - start))) return true;
    start = end + 1;
  }
  return false;
}

}  // namespace rootward::http
