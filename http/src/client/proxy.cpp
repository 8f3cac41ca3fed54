#include "rootward/http/proxy.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "rootward/base/strings.hpp"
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

bool in_network(const std::string& ip, std::string_view network, std::string_view length) {
  const std::string base = ip_bytes(network);
  const auto bits = detail::parse_number<std::size_t>(length);
  if (!bits || ip.empty() || ip.size() != base.size() || *bits > 8 * ip.size()) return false;
  for (std::size_t bit = 0; bit < *bits; ++bit) {
    if (((ip[bit / 8] ^ base[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool matches(const Address& server, std::string_view entry) {
  if (entry == "*") return true;
  const std::string ip = ip_bytes(server.host);
  if (const std::size_t slash = entry.find('/'); slash != std::string_view::npos) {
    return in_network(ip, entry.substr(0, slash), entry.substr(slash + 1));
  }
  const std::size_t colon = entry.rfind(':');
  if (colon != std::string_view::npos && !entry.ends_with(']') && ip_bytes(entry).empty()) {
    if (entry.substr(colon + 1) != std::to_string(server.port)) return false;
    entry = entry.substr(0, colon);
  }
  if (entry.starts_with('[') && entry.ends_with(']')) entry = entry.substr(1, entry.size() - 2);
  if (!ip.empty()) return ip == ip_bytes(entry);

  const std::string host = detail::lowercase(server.host);
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) return host.ends_with(entry);
  return !entry.empty() && ("." + host).ends_with("." + std::string(entry));
}

}  // namespace

Proxy Proxy::parse(std::string_view text) {
  std::string name = "http";
  if (const std::size_t end = text.find("://"); end != std::string_view::npos) {
    name = detail::lowercase(text.substr(0, end));
    text.remove_prefix(end + 3);
  }
  const auto* known = std::ranges::find(kSchemes, name, &KnownScheme::name);
  if (known == kSchemes.end()) {
    throw bad_setting("it must start with http://, https:// or socks5://");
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
    throw bad_setting("SOCKS5 takes a user and password of up to 255 bytes");
  }
  return proxy;
}

std::string Proxy::text() const {
  return fmt::format("{}://{}", kSchemes.at(static_cast<std::size_t>(scheme)).name, address.text());
}

bool bypasses_proxy(const Address& server, std::string_view no_proxy) {
  if (server.is_loopback()) return true;
  std::string list = detail::lowercase(no_proxy);
  std::ranges::replace_if(
      list, [](char byte) { return detail::kSpace.find(byte) != std::string_view::npos; }, ',');
  return std::ranges::any_of(detail::split(list, ','),
                             [&](std::string_view entry) { return matches(server, entry); });
}

}  // namespace rootward::http
