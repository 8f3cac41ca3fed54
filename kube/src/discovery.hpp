// Turns kinds and names into resources by asking the server; nothing is ever pluralised by guess.
// It keeps only the answers that were used. Thread-safe.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "rootward/kube/client.hpp"

namespace rootward::detail {

class Discovery {
 public:
  std::optional<Resource> known(const Kind& kind);
  std::optional<Resource> exact(const Client& client, const Kind& kind);
  std::optional<Resource> in_any_version(const Client& client, const Kind& kind);
  static std::optional<Resource> named(const Client& client, std::string_view name);

  // Its definition was removed, and may come back with another plural or scope.
  void forget(const Kind& kind);

 private:
  std::mutex mutex_;
  std::map<Kind, Resource> known_;
};

// "/api/v1" or "/apis/GROUP/VERSION"
std::string version_path(const Kind& kind);

}  // namespace rootward::detail
