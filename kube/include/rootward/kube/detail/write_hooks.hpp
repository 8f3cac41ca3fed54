// How an Operator learns of its author's writes, so that its cache never lags them. Thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "rootward/kube/client.hpp"

namespace rootward::detail {

using Send = std::function<Object()>;

struct WriteHooks {
  // Runs around each write that is no dry run, and returns what `send` did. The key has no name if
  // the server is to choose one.
  std::function<Object(const Kind&, const Key&, bool removal, const Send& send)> write{};
  // Whether a controller applies this kind's status under this field manager.
  std::function<bool(const Kind&, const std::string& manager)> applies_status{};
};

// For `client` and all its copies, for as long as the hooks live.
void set_write_hooks(const Client& client, std::weak_ptr<const WriteHooks> hooks);
// A copy whose writes pass no hooks.
Client without_write_hooks(Client client);

}  // namespace rootward::detail
