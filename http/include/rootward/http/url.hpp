// URLs and HOST:PORT addresses. Pure functions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rootward::http {

// The 4 or 16 bytes of an IP address; empty if `host` is a name.
std::string ip_bytes(std::string_view host);

struct Address {
  std::string host{};  // IPv6 without brackets; empty means every interface
  std::uint16_t port = 0;

  static Address parse(std::string_view text);  // ":80", "host:80" or "[::1]:80"
  std::string text() const;
  bool is_ip() const { return !ip_bytes(host).empty(); }
  bool is_loopback() const;
};

struct Url {
  bool tls = true;
  Address address{};
  std::string path{};  // no trailing slash, so that it can prefix a request's target

  static Url parse(std::string_view text);
  std::string text() const;
};

// Escapes all but RFC 3986's unreserved characters: right for a path segment or a query value.
std::string percent_encode(std::string_view text);
std::string percent_decode(std::string_view text);  // a bad escape stays as it is

// The decoded value of the first `name=` in a query.
std::optional<std::string> query_value(std::string_view query, std::string_view name);

}  // namespace rootward::http
