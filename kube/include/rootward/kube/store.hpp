// A cache of one kind, kept current by a Watch. You give it a projection: a function that takes
// from an object what you want to keep. It holds those values, never the objects. Thread-safe.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "rootward/kube/detail/mark_and_sweep.hpp"
#include "rootward/kube/watch.hpp"

namespace rootward {

template <class T>
class Store {
 public:
  // `project` runs on the watch's thread.
  Store(const Client& client, Kind kind, std::function<T(const Object&)> project,
        WatchOptions options = {})
      : project_(std::move(project)),
        watch_(client, std::move(kind),
               {.list_started = [this] { relist_.start(); },
                .put = [this](const Item& item) { put(item); },
                .erase = [this](const Item& item) { erase(item.key()); },
                .list_finished = [this] { sweep(); }},
               sweeping(std::move(options))) {}

  std::optional<T> get(const Key& key) const {
    std::unique_lock lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return {};
    const std::shared_ptr<const T> value = found->second.value;
    lock.unlock();
    return *value;
  }

  // In key order. `visit` runs under no lock, and may see changes made meanwhile.
  void for_each(const std::function<void(const Key&, const T&)>& visit) const {
    for (Key key;;) {
      std::unique_lock lock(mutex_);
      const auto next = entries_.upper_bound(key);
      if (next == entries_.end()) return;
      key = next->first;
      const std::shared_ptr<const T> value = next->second.value;
      lock.unlock();
      visit(key, *value);
    }
  }

  std::size_t size() const {
    const std::lock_guard lock(mutex_);
    return entries_.size();
  }

  WatchStatus status() const { return watch_.status(); }

 private:
  struct Entry {
    std::shared_ptr<const T> value;
    detail::Relist::Mark mark = 0;
  };
  using Entries = std::map<Key, Entry>;

  static WatchOptions sweeping(WatchOptions options) {
    options.handlers_sweep = true;
    return options;
  }

  void put(const Item& item) {
    const Object object = item.object();
    auto value = std::make_shared<const T>(project_(object));
    const std::lock_guard lock(mutex_);
    Entry& entry = entries_[object.key()];
    entry.value.swap(value);
    entry.mark = relist_.mark();
  }

  void erase(const Key& key) {
    typename Entries::node_type gone;  // so that ~T runs under no lock
    const std::lock_guard lock(mutex_);
    gone = entries_.extract(key);
  }

  // It reads without the lock, since only this thread writes.
  void sweep() {
    for (const Key& key : relist_.missing(entries_)) erase(key);
  }

  const std::function<T(const Object&)> project_;
  mutable std::mutex mutex_;
  Entries entries_;
  detail::Relist relist_;  // used only on the watch's thread
  Watch watch_;            // last, so that it stops before the rest goes
};

}  // namespace rootward
