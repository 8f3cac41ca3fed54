#include "rootward/http/url.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "rootward/http/failure.hpp"

namespace rootward::http {
namespace {

constexpr auto kNowhere = std::string_view::npos;

[[noreturn]] void refuse_url(const std::string& why) {
  throw Failure(Failure::Type::BadSetting, why);
}

bool is_unreserved(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || std::string_view("-._~").find(letter) != kNowhere;
}

std::string parse_host(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) {
    std::string host(text.substr(1, text.size() - 2));
    in6_addr bits{};
    if (host.find('\0') != kNowhere || inet_pton(AF_INET6, host.c_str(), &bits) != 1) {
      refuse_url("its IPv6 address is not valid");
    }
    return host;
  }
  if (text.find(':') != kNowhere) refuse_url("an IPv6 address needs brackets, as in [::1]:8383");
  if (!std::all_of(text.begin(), text.end(), is_unreserved))
    refuse_url("its host name is not valid");
  return std::string(text);
}

}  // namespace

Address Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == kNowhere || text.ends_with(']'))
    refuse_url("it needs a port, as in :8383 or HOST:8383");
  Address address{.host = parse_host(text.substr(0, colon))};
  const char* end = text.data() + text.size();
  const auto port = std::from_chars(text.data() + colon + 1, end, address.port);
  if (port.ec != std::errc() || port.ptr != end)
    refuse_url("its port must be a number up to 65535");
  return address;
}

std::string Address::text() const {
  return (host.find(':') == kNowhere ? host : "[" + host + "]") + ":" + std::to_string(port);
}

bool Address::is_ip() const {
  in6_addr bits{};
  return inet_pton(AF_INET, host.c_str(), &bits) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &bits) == 1;
}

bool Address::is_loopback() const {
  return host == "localhost" || host == "localhost." || host == "::1" ||
         (host.starts_with("127.") && is_ip());
}

Url Url::parse(std::string_view text) {
  Url url;
  if (const std::size_t end = text.find("://"); end != kNowhere) {
    std::string scheme(text.substr(0, end));
    for (char& letter : scheme)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (scheme != "https" && scheme != "http") refuse_url("it must start with https:// or http://");
    url.tls = scheme == "https";
    text.remove_prefix(end + 3);
  }
  const std::string_view authority = text.substr(0, text.find('/'));
  if (authority.find('@') != kNowhere) refuse_url("it must not hold a user or password");
  const bool has_port = authority.find(':') != kNowhere && !authority.ends_with(']');
  url.address = has_port ? Address::parse(authority)
                         : Address{parse_host(authority), std::uint16_t(url.tls ? 443 : 80)};
  if (url.address.host.empty()) refuse_url("it names no host");

  url.path = text.substr(authority.size());
  const auto is_barred = [](char byte) {
    return byte <= ' ' || byte > '~' || byte == '?' || byte == '#';
  };
  if (std::any_of(url.path.begin(), url.path.end(), is_barred)) {
    refuse_url("its path must hold no space, query or fragment");
  }
  url.path.erase(url.path.find_last_not_of('/') + 1);
  return url;
}

std::string Url::text() const {
  return (tls ? "https://" : "http://") + address.text() + path;
}

std::string percent_encode(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string out;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (is_unreserved(letter)) {
      out += letter;
    } else {
      out += {'%', kDigits[byte >> 4U], kDigits[byte & 0xfU]};
    }
  }
  return out;
}

std::string percent_decode(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    if (text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      out += static_cast<char>(byte);
      at += 2;
    } else {
      out += text[at];
    }
  }
  return out;
}

std::optional<std::string> query_value(std::string_view query, std::string_view name) {
  while (!query.empty()) {
    const std::string_view pair = query.substr(0, query.find('&'));
    query.remove_prefix(std::min(pair.size() + 1, query.size()));
    if (pair.substr(0, pair.find('=')) == name) {
      std::string value(pair.substr(std::min(name.size() + 1, pair.size())));
      std::replace(value.begin(), value.end(), '+', ' ');
      return percent_decode(value);
    }
  }
  return {};
}

}  // namespace rootward::http
