// All that one controller caches, the watches that feed it, and which keys each change wakes.
// Thread-safe.
#pragma once

#include <atomic>
#include <deque>

#include "mirror.hpp"
#include "rootward/kube/watch.hpp"
#include "rootward/sdk/controller.hpp"

namespace rootward::detail {

// Whether `manager` has applied any field of the object.
bool applied_by(const Object& object, std::string_view manager);
std::uint64_t digest_of(const Json& json);

class Mirrors {
 public:
  struct Part {
    Part(Kind its_kind, const std::vector<std::string>& namespaces, Mirror::Project project,
         Mirror::Changed changed)
        : kind(std::move(its_kind)), mirror(namespaces, std::move(project), std::move(changed)) {}

    std::vector<Key> owned_by(std::string_view uid) const { return mirror.find(0, uid); }

    Kind kind;
    Mirror mirror;
  };

  // Starts the watches. `options` must outlive it.
  Mirrors(const Client& client, const Kind& kind, const ControllerOptions& options,
          const std::vector<std::string>& namespaces, std::function<void(const Key&)> wake);

  // Wakes every object, and from now on those that change. A standby keeps no queue.
  void open();
  // Wakes the object that a reference names from `ns`.
  void wake_owner(const std::string& ns, const std::string& name) const;

  bool ready() const;  // each cache has been filled or refused
  std::vector<WatchStatus> watches() const;
  Cache cache() const { return Cache(*this); }

  Part& own() { return cached_.front(); }
  std::deque<Part>& owned() { return owned_; }
  Part& owned(const Kind& kind);  // throws Error (BadInput)

  // For Cache.
  std::optional<Object> get(const Kind& kind, const Key& key) const;
  std::vector<Key> keys(const Kind& kind, std::string_view ns) const;
  std::vector<Key> find(std::string_view index, std::string_view value, std::string_view ns) const;

 private:
  Mirror::Project whole(const Kind& kind, const std::string& selector) const;
  void wake_mapped(const Watched& watched, const EntryPtr& entry) const;
  void follow(Part& part, WatchOptions options);
  std::vector<const Mirror*> filled(const Kind& kind, std::string_view ns) const;
  std::string_view namespace_for(const Kind& kind,
                                 std::string_view ns) const;  // none if it has none

  const Kind kind_;
  const ControllerOptions& options_;
  const std::function<void(const Key&)> wake_;
  std::atomic<bool> open_ = false;
  mutable std::atomic<bool> ready_ = false;
  std::deque<Part> cached_;  // the reconciled kind, then the watched ones
  std::deque<Part> owned_;
  const Client client_;
  std::vector<std::pair<Kind, Watch>> watches_;  // last, so that they stop before the rest goes
};

}  // namespace rootward::detail
