// What our own libraries need of a Client, and operator authors do not. Thread-safe.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "rootward/kube/client.hpp"

namespace rootward::detail {

// Each is optional, and runs on the caller's thread for every try of every request.
struct RequestHooks {
  std::function<void()> before{};  // it may fire the caller's stop token, and nothing is sent
  std::function<void(std::string_view method, int status)> after{};  // 0: there was no answer
};

// For `client` and all its copies, in place of any earlier hooks.
void set_request_hooks(const Client& client, RequestHooks hooks);

// A client with the same settings that shares no connection, and counts requests in the same way.
Client with_own_connections(const Client& client);

const std::string& field_manager_of(const Client& client);

// What discovery has found so far. It makes no request.
std::optional<Resource> known_resource(const Client& client, const Kind& kind);
// Has discovery ask about it again, as for a kind whose served versions may have changed.
void forget_resource(const Client& client, const Kind& kind);

}  // namespace rootward::detail
