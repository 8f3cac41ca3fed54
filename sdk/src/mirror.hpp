// A controller's cache of one kind. Watches feed it, and so do the answers to our own requests: it
// never lags our writes, and their echoes are no news. It does no I/O. Thread-safe.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "rootward/kube/error.hpp"
#include "rootward/kube/object.hpp"

namespace rootward::detail {

// What is kept of one object.
struct Entry {
  std::string uid{};
  std::string version{};
  std::int64_t generation = 0;
  std::string text{};             // the object; of an owned one, its controller's name
  std::uint64_t fingerprint = 0;  // changes if what we last applied may have
  std::vector<std::pair<std::size_t, std::string>> indexed{};  // each index's number and value
};
using EntryPtr = std::shared_ptr<const Entry>;

class Mirror {
 public:
  // These two run under no lock. Null stands for an object that is absent or not to be kept.
  using Project = std::function<EntryPtr(const Object&)>;
  using Changed = std::function<void(const Key&, const EntryPtr& before, const EntryPtr& after)>;

  // There is one feed for each namespace, or one for all if none is named.
  Mirror(const std::vector<std::string>& namespaces, Project project, Changed changed);

  const std::vector<std::string>& feeds() const { return namespaces_; }
  void list_started(std::size_t feed);
  void put(std::size_t feed, const Object& object);
  void erase(std::size_t feed, const Key& key);
  void list_finished(std::size_t feed);
  void failed(std::size_t feed, const Error& error);

  // Sends a request that answers with the object, and keeps the answer. If all that it changes was
  // done by us to the version `basis` ("" for an absent object), that wakes no one.
  std::optional<Object> through(const Key& key, const std::optional<std::string>& basis,
                                const std::function<std::optional<Object>()>& request);

  // Whether applying `digest` again could change nothing.
  void note_applied(const Object& stored, std::uint64_t digest);
  bool has_applied(const Key& key, std::uint64_t digest) const;

  bool covers(std::string_view ns) const { return feed_of(ns).has_value(); }
  // Why `ns`, or some namespace if it is empty, has never been listed.
  std::optional<Error> gap(std::string_view ns) const;
  EntryPtr get(const Key& key) const;
  std::vector<Key> keys(std::string_view ns = {}) const;
  std::vector<Key> find(std::size_t index, std::string_view value, std::string_view ns = {}) const;

 private:
  struct Slot {
    EntryPtr entry{};
    unsigned listing = 0;
    bool ahead = false;  // of the watch
    std::uint64_t applied = 0;
  };
  struct Feed {
    unsigned listing = 0;
    bool in_list = true;
    std::optional<Error> gap = Error(ErrorCode::Timeout, "the cache is not filled yet");
  };
  struct Heard {
    EntryPtr entry{};
    std::string version{};  // empty for a deletion
  };
  // While a request is out, the watch's news of that key is held, as it may be the echo.
  struct Flight {
    std::uint64_t number = 0;
    std::optional<Heard> held{};
  };
  using News = std::vector<std::tuple<Key, EntryPtr, EntryPtr>>;

  std::optional<std::size_t> feed_of(std::string_view ns) const;
  void hear(std::size_t feed, const Key& key, Heard heard);
  std::uint64_t take_off(const Key& key);
  void land(const Key& key, std::uint64_t flight, const std::optional<EntryPtr>& answer,
            const std::optional<std::string>& basis);
  void accept(const Key& key, const Heard& heard, News& news);
  void store(const Key& key, const EntryPtr& entry, bool ahead, News& news);
  void announce(const News& news) const;

  const std::vector<std::string> namespaces_;
  const Project project_;
  const Changed changed_;

  mutable std::mutex mutex_;
  std::vector<Feed> feeds_;
  std::map<Key, Slot> slots_;
  std::set<std::tuple<std::size_t, std::string, Key>> index_;
  std::map<Key, Flight> flights_;
  std::uint64_t last_flight_ = 0;
};

}  // namespace rootward::detail
