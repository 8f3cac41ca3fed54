// One controller's readers of the SharedCache, and which keys each change wakes. Thread-safe.
#pragma once

#include "cause.hpp"
#include "definition.hpp"
#include "schedule.hpp"
#include "shared_cache.hpp"

namespace rootward::detail {

class ControllerCache {
 public:
  // Adds its readers to `shared`, which is yet to start. `spec` must outlive it.
  ControllerCache(SharedCache& shared, const Client& client, const ControllerSpec& spec,
                  const std::vector<std::string>& namespaces,
                  std::function<void(const Key&, Wake, Cause)> wake);

  // Wakes every object, and from now on those that change. A standby keeps no queue.
  void open();
  // Wakes the object that a reference names from `ns`.
  void wake_owner(const std::string& ns, const std::string& name, const Cause& cause,
                  Wake wake = Wake::Change, bool only_if_deleting = false) const;

  // The object to reconcile or clean up, and the reader that has it; or two nulls.
  std::pair<EntryPtr, const CacheReader*> subject(const Key& key) const;
  // For ControllerOptions::on_removed: takes the oldest object of this key that is unreported.
  std::optional<Object> take_removed(const Key& key);

  const std::vector<const CacheReader*>& readable() const { return readable_; }
  const std::vector<const CacheReader*>& owned() const { return owned_; }
  const CacheReader& owned(const Kind& kind) const;  // throws Error (BadInput)

  const Cache& cache() const { return cache_; }

 private:
  friend class rootward::Cache;

  std::vector<Index> indexes_of(const Kind& kind) const;
  void own_changed(const Key& key, const EntryPtr& before, const EntryPtr& after);
  void watched_changed(std::size_t which, const Key& key, const EntryPtr& before,
                       const EntryPtr& after) const;
  void owned_changed(std::size_t which, const Key& key, const EntryPtr& before,
                     const EntryPtr& after) const;
  std::vector<const CacheReader*> filled(const Kind& kind, std::string_view ns) const;
  std::string_view namespace_for(const Kind& kind, std::string_view ns) const;

  const Client client_;
  const Kind& kind_;
  const ControllerOptions& options_;
  const std::function<void(const Key&, Wake, Cause)> wake_;
  const Cache cache_{*this};
  std::atomic<bool> open_ = false;

  std::vector<const CacheReader*> readable_;  // the reconciled kind, then the watched ones
  std::vector<const CacheReader*> owned_;
  const CacheReader* unselected_ = nullptr;  // objects outside the selector that await clean-up

  mutable std::mutex mutex_;
  std::multimap<Key, EntryPtr> removed_;
};

}  // namespace rootward::detail
