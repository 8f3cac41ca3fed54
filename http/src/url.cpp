#include "rootward/http/url.hpp"

#include <arpa/inet.h>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"

namespace rootward::http {
namespace {

// Only Boost.URL's header-only parts are used. Its parser cannot say which part of a URL is wrong,
// and its decoder rejects a stray "%", which we keep.
using boost::urls::unreserved_chars;
using detail::contains;

std::string parse_host(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) {
    text = text.substr(1, text.size() - 2);
    if (ip_bytes(text).size() != 16) throw bad_setting("its IPv6 address is not valid");
  } else if (contains(text, ":")) {
    throw bad_setting("an IPv6 address needs brackets, as in [::1]:8383");
  } else if (!std::ranges::all_of(text, unreserved_chars)) {
    throw bad_setting("its host name is not valid");
  }
  return std::string(text);
}

bool has_port(std::string_view authority) {
  return contains(authority, ":") && !authority.ends_with(']');
}

}  // namespace

std::string ip_bytes(std::string_view host) {
  const std::string text(host);
  std::array<char, 16> bytes{};
  if (text.find('\0') != std::string::npos) return {};
  if (inet_pton(AF_INET, text.c_str(), bytes.data()) == 1) return {bytes.data(), 4};
  if (inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1) return {bytes.data(), bytes.size()};
  return {};
}

Address Address::parse(std::string_view text) {
  if (!has_port(text)) throw bad_setting("it needs a port, as in :8383 or HOST:8383");
  const std::size_t colon = text.rfind(':');
  std::string host = parse_host(text.substr(0, colon));
  const auto port = detail::parse_number<std::uint16_t>(text.substr(colon + 1));
  if (!port) throw bad_setting("its port must be a number up to 65535");
  return {std::move(host), *port};
}

std::string Address::text() const {
  return fmt::format("{}:{}", contains(host, ":") ? "[" + host + "]" : host, port);
}

bool Address::is_loopback() const {
  return host == "localhost" || host == "localhost." || host == "::1" ||
         (host.starts_with("127.") && is_ip());
}

Url Url::parse(std::string_view text) {
  Url url;
  if (const std::size_t end = text.find("://"); end != std::string_view::npos) {
    const std::string scheme = detail::lowercase(text.substr(0, end));
    if (scheme != "https" && scheme != "http")
      throw bad_setting("it must start with https:// or http://");
    url.tls = scheme == "https";
    text.remove_prefix(end + 3);
  }
  const std::string_view authority = text.substr(0, text.find('/'));
  if (contains(authority, "@")) throw bad_setting("it must not hold a user or password");
  url.address = has_port(authority)
                    ? Address::parse(authority)
                    : Address{parse_host(authority), std::uint16_t(url.tls ? 443 : 80)};
  if (url.address.host.empty()) throw bad_setting("it names no host");

  url.path = text.substr(authority.size());
  const auto is_forbidden = [](char byte) {
    return byte <= ' ' || byte > '~' || byte == '?' || byte == '#';
  };
  if (std::ranges::any_of(url.path, is_forbidden)) {
    throw bad_setting("its path must hold no space, query or fragment");
  }
  url.path.erase(url.path.find_last_not_of('/') + 1);
  return url;
}

std::string Url::text() const {
  return (tls ? "https://" : "http://") + address.text() + path;
}

std::string percent_encode(std::string_view text) {
  return boost::urls::encode(text, unreserved_chars);
}

std::string percent_decode(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto escaped = text.starts_with('%') && text.size() >= 3
                             ? detail::parse_number<std::uint8_t>(text.substr(1, 2), 16)
                             : std::nullopt;
    out += escaped ? static_cast<char>(*escaped) : text.front();
    text.remove_prefix(escaped ? 3 : 1);
  }
  return out;
}

std::optional<std::string> query_value(std::string_view query, std::string_view name) {
  for (const std::string_view pair : detail::split(query, '&')) {
    if (pair.substr(0, pair.find('=')) != name) continue;
    std::string value(pair.substr(std::min(name.size() + 1, pair.size())));
    std::ranges::replace(value, '+', ' ');
    return percent_decode(value);
  }
  return {};
}

}  // namespace rootward::http
