// Looking up what a controller has cached: its own kind and those in ControllerOptions::watches.
// It makes no request, and may lag the cluster. Thread-safe; valid during the call that is given
// it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "rootward/kube/object.hpp"

namespace rootward {

namespace detail {
class Mirrors;
}

// Each call throws Error: BadInput for a kind or an index that the controller does not have, and
// the watch's own failure if the kind could never be listed, so that unknown is never "absent".
class Cache {
 public:
  // The key of a namespaced kind needs its namespace.
  std::optional<Object> get(const Kind& kind, const Key& key) const;

  // These two return sorted keys. An empty `ns` means every namespace.
  std::vector<Key> keys(const Kind& kind, std::string_view ns = {}) const;
  // The objects for which the Index of this name gave `value`.
  std::vector<Key> find(std::string_view index, std::string_view value,
                        std::string_view ns = {}) const;

 private:
  friend class detail::Mirrors;
  explicit Cache(const detail::Mirrors& mirrors) : mirrors_(&mirrors) {}

  const detail::Mirrors* mirrors_;
};

}  // namespace rootward
