// Looking up what a controller has cached: its own kind and those in ControllerOptions::watches.
// It makes no request. It may lag other writers, but never this operator's own writes or the change
// that woke the reconciler. Thread-safe; valid during the call that is given it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "rootward/kube/object.hpp"

namespace rootward {

namespace detail {
class ControllerCache;
}

// Each call throws Error: BadInput for a kind or an index that the controller does not have, and
// the watch's own failure if the kind could never be listed, so that a failure never looks like
// absence.
class Cache {
 public:
  // The key of a namespaced kind needs its namespace.
  std::optional<Object> get(const Kind& kind, const Key& key) const;

  // These two return sorted keys. An empty `ns` means every namespace.
  std::vector<Key> keys(const Kind& kind, std::string_view ns = {}) const;
  // The objects for which the Index of this name gave `value`.
  std::vector<Key> find(std::string_view index, std::string_view value,
                        std::string_view ns = {}) const;

  // The same calls, with a type in place of the Kind.
  template <KindType T>
  std::optional<ReadAs<T>> get(const Key& key) const {
    const std::optional<Object> found = get(T::type(), key);
    if (!found) return {};
    return ReadAs<T>(*found);
  }
  template <KindType T>
  std::vector<Key> keys(std::string_view ns = {}) const {
    return keys(T::type(), ns);
  }

 private:
  friend class detail::ControllerCache;
  explicit Cache(const detail::ControllerCache& readers) : readers_(&readers) {}

  const detail::ControllerCache* readers_;
};

}  // namespace rootward
