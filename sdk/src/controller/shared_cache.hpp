// The caches and watches that all controllers share. A kind has one KindCache, and one watch in
// each namespace, which fetches what its readers need between them. So whichever reader is told
// of a change, every other can already read it. Thread-safe once started.
#pragma once

#include <atomic>
#include <deque>

#include "cache_reader.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/watch.hpp"

namespace rootward::detail {

enum class Filling { ByWatches, ByLists };

class SharedCache {
 public:
  explicit SharedCache(Client client) : client_(std::move(client)) {}

  // Add every reader, and then start. A reader can be used from then on.
  CacheReader& add(ReaderOptions options);
  void start(Filling filling = Filling::ByWatches);  // throws Error (BadInput)
  std::vector<Error> fill();  // for Filling::ByLists: lists each kind, and returns the failures

  bool ready() const;  // each cache has been filled, or cannot be listed
  std::vector<WatchStatus> watches() const;

  // For WriteHooks.
  std::optional<Object> find(const Kind& kind, const Key& key, const std::stop_token& stop) const;
  Object write(const Kind& kind, const Key& key, bool removal, const Send& send);

 private:
  CachedKind& source_for(const ReaderOptions& options);
  void make_cache(CachedKind& source);
  void watch(CachedKind& source);

  const Client client_;
  std::deque<CacheReader> readers_;
  std::deque<CachedKind> sources_;
  mutable std::atomic<bool> ready_ = false;
  std::vector<std::pair<Kind, Watch>> watches_;  // last, so that they stop before the rest goes
};

}  // namespace rootward::detail
