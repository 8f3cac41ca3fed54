// What our own libraries need of a Client, and operator authors do not. Thread-safe.
#pragma once

#include <functional>
#include <memory>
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

using Send = std::function<Object()>;

// How an Operator's cache learns of its author's writes, so that it never lags them, and how it
// saves our other libraries a request.
struct WriteHooks {
  // Runs around each write that is no dry run, and returns what `send` did. The key has no name if
  // the server is to choose one.
  std::function<Object(const Kind&, const Key&, bool removal, const Send& send)> write{};
  // Whether a controller applies this kind's status under this field manager.
  std::function<bool(const Kind&, const std::string& manager)> applies_status{};
  // An object's metadata, if it is cached. It waits for the kind's first list.
  std::function<std::optional<Object>(const Kind&, const Key&, const std::stop_token&)> find{};
};

// For `client` and all its copies, for as long as the hooks live.
void set_write_hooks(const Client& client, std::weak_ptr<const WriteHooks> hooks);
// By WriteHooks::find; empty without such a hook.
std::optional<Object> cached_metadata(const Client& client, const Kind& kind, const Key& key);
// A copy whose writes pass no hooks.
Client without_write_hooks(Client client);

// A client with the same settings that shares no connection, and counts requests in the same way.
Client with_own_connections(const Client& client);

const std::string& field_manager_of(const Client& client);

// What discovery has found so far. It makes no request.
std::optional<ApiResource> known_resource(const Client& client, const Kind& kind);
// Has discovery ask about it again, as for a kind whose served versions may have changed.
void forget_resource(const Client& client, const Kind& kind);

}  // namespace rootward::detail
