// Reaching a server through a proxy. The proxy, not we, resolves the server's name.
#pragma once

#include <functional>
#include <memory>

#include "rootward/http/client.hpp"
#include "socket.hpp"

namespace rootward::http {

// Whether requests go to the proxy with their whole URL. Proxies seldom tunnel to plain HTTP.
bool is_forwarded(const Endpoint& endpoint);

Headers proxy_authorization(const Proxy& proxy);  // empty if it has no user

struct ProxyStream {
  std::function<std::size_t(std::span<char>)> read{};  // 0 at the end
  std::function<void(std::string_view)> write{};
};

// By CONNECT or SOCKS5. It reads nothing past the proxy's answer. Throws Failure.
void ask_for_tunnel(const ProxyStream& stream, const Proxy& proxy, const Address& server);

// A stream that is ready for the server's handshake, or for forwarded requests. Throws Failure.
std::unique_ptr<Socket> connect_through_proxy(const Endpoint& endpoint, Wait& wait);

}  // namespace rootward::http
