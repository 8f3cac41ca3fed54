// Turns kinds and names into resources by asking the server; nothing is ever pluralised by guess.
// It keeps only the answers that were used. Thread-safe.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "rootward/kube/client.hpp"

namespace rootward::detail {

class Discovery {
 public:
  std::optional<ApiResource> known(const Kind& kind);                        // makes no request
  std::optional<ApiResource> exact(const Client& client, const Kind& kind);  // in this very version

  // The served kind that was probably meant by one that is not served.
  std::optional<Kind> similar(const Client& client, const Kind& kind);

  void remember(const ApiResource& resource);
  // Its definition was removed, and may come back with another plural or scope.
  void forget(const Kind& kind);

 private:
  std::mutex mutex_;
  std::map<Kind, ApiResource> known_;
  std::map<Kind, std::optional<Kind>> similar_;
};

// These read the server's documents, and pass over what is missing or of another type.
std::vector<std::string> versions_of(const Json& group);  // the preferred one first
std::vector<ApiResource> resources_of_version(const std::string& api_version, const Json& list);
std::vector<ApiResource> resources_of_index(const Json& index);  // an aggregated one

// "/api/v1" or "/apis/GROUP/VERSION"
std::string version_path(const Kind& kind);

}  // namespace rootward::detail
