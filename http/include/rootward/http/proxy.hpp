// A proxy's URL, and the rules of NO_PROXY. Pure functions, whose errors never quote their input.
#pragma once

#include <string>
#include <string_view>

#include "rootward/http/url.hpp"

namespace rootward::http {

struct Proxy {
  enum class Scheme { Http, Https, Socks5 };

  Scheme scheme = Scheme::Http;
  Address address{};
  std::string user{};
  std::string password{};

  static Proxy parse(std::string_view text);  // [SCHEME://][USER[:PASSWORD]@]HOST[:PORT]
  std::string text() const;                   // without the user and password
};

// Whether `server` is on loopback, or in `no_proxy`, as Go reads that list. No name is resolved.
bool bypasses_proxy(const Address& server, std::string_view no_proxy);

}  // namespace rootward::http
