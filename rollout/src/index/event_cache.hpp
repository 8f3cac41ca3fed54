// The cache of Events. For each object it keeps the latest Event on each topic. One thread at a
// time, or several that only read.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/cached_event.hpp"

namespace rootward::rollout::detail {

inline std::size_t hash_namespace(std::string_view ns) {
  return std::hash<std::string_view>()(ns);
}

// The key of an Event's subject or a child's owner. A reference reaches only its own namespace, so
// no one can speak of an object, or claim it, from outside.
inline Uid in_namespace(const Uid& uid, std::size_t ns) {
  return {uid.high, uid.low ^ ns};
}

class EventCache {
 public:
  // False if it says nothing new.
  bool put(const Uid& subject, std::size_t ns, CachedEvent cached);
  std::span<const CachedEvent> about(const Uid& subject, std::string_view ns) const;
  void erase_if(const std::function<bool(const Uid& subject, const CachedEvent&)>& test);
  std::size_t size() const { return size_; }

  // A StatefulSet or DaemonSet deletes a failed Pod at once, so only the Pod's name then leads from
  // its Events to its owner. They are filed under this.
  static Uid by_name(std::string_view owner) { return Uid::of(owner); }

 private:
  struct Subject {
    Uid uid;
    std::vector<CachedEvent> events;
  };

  std::unordered_map<Uid, Subject, UidHash> subjects_;
  std::size_t size_ = 0;
};

}  // namespace rootward::rollout::detail
