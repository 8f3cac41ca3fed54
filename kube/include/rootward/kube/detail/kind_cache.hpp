// The cache of one kind, for several readers. It does no I/O. Thread-safe.
//
// Watches fill it, and each change is stored before any reader is told. The answers to our own
// requests are stored too, so it never lags our writes; readers are told of those by the watch.
//
// A reader is a controller's view of the cache. A feed is one Watch that fills it. An entry is
// ahead while the answer to a request of ours is newer than what the watch has delivered.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "rootward/kube/detail/mark_and_sweep.hpp"
#include "rootward/kube/error.hpp"
#include "rootward/kube/object.hpp"

namespace rootward::detail {

// What an object says of a reader's last apply.
struct StampedFields {
  std::size_t reader = 0;
  std::uint64_t digest = 0;
  std::int64_t generation = 0;
  std::shared_ptr<const std::string> fields{};  // a fieldsV1 tree, which similar objects share
  std::uint64_t order = 0;  // of the list items in that tree, if no generation shows a change of it
};

// What is kept of one object.
struct Entry {
  std::string uid{};
  std::string version{};
  std::int64_t generation = 0;
  std::uint64_t readers = 0;  // a bit for each reader that sees it
  std::string text{};         // the object or its metadata; empty if no reader reads either
  std::string owner_name{};   // these two are of its controller, if a reader asks by owner
  std::uint64_t owner_uid_hash = 0;
  std::uint64_t status_digest = 0;
  std::uint64_t applied_digest = 0;  // changes if a field that we applied may have
  std::vector<std::pair<std::size_t, std::string>> indexed{};  // each index's number and value
  std::vector<StampedFields> stamps{};
  bool own_status = false;  // its status changed in a version that a request of ours made or met
};
using EntryPtr = std::shared_ptr<const Entry>;

class KindCache {
 public:
  using Reader = std::size_t;
  static constexpr Reader kMostReaders = 64;
  static constexpr std::uint64_t bit(Reader reader) { return std::uint64_t{1} << reader; }

  // These two run under no lock. Null stands for an object that is absent, or is not seen.
  using Project = std::function<EntryPtr(const Object&)>;
  using Changed =
      std::function<void(Reader, const Key&, const EntryPtr& before, const EntryPtr& after)>;

  // A reader's write, and the version that it builds on ("" for an absent object).
  struct Writer {
    Reader reader = 0;
    std::string basis{};
  };
  class Request;

  // There is one feed for each namespace, or one for all if none is named.
  KindCache(const std::vector<std::string>& namespaces, Project project, Changed changed);

  const std::vector<std::string>& feeds() const { return namespaces_; }
  void list_started(std::size_t feed);
  void put(std::size_t feed, const Object& object);
  // As put(), if this version is the answer to a request of ours, and so is stored already.
  bool put_echo(std::size_t feed, const Key& key, const std::string& version);
  void erase(std::size_t feed, const Key& key, const std::string& version);
  void list_finished(std::size_t feed, const std::string& version);
  void watching(std::size_t feed);
  void failed(std::size_t feed, const Error& error);

  // In these an empty `ns` means any namespace.
  // Why the first list has not finished; empty once the cache has synced.
  std::optional<Error> gap(std::string_view ns) const;
  // Whether a request has failed with `code` (Forbidden or NotServed) since a watch last opened.
  bool refused(std::string_view ns, ErrorCode code) const;
  // Whether the changes that readers are now told of come from a list, and so may be old.
  bool listing(std::string_view ns) const;
  // Returns once the first list has finished or failed.
  void await_list(std::string_view ns, const std::stop_token& stop) const;
  std::vector<Key> keys(Reader reader, std::string_view ns = {}) const;
  std::vector<Key> find(std::size_t index, std::string_view value, std::string_view ns = {}) const;

  EntryPtr get(Reader reader, const Key& key) const;
  std::vector<Key> owned_by(Reader reader, std::string_view owner_uid) const;

  // A number that a reader keeps with an object for as long as it is cached; zero at first.
  void set_note(Reader reader, const Key& key, std::uint64_t note);
  std::uint64_t note(Reader reader, const Key& key) const;

 private:
  struct Ahead {
    EntryPtr watched{};  // what the watch last delivered
    std::string version{};
    std::string deleted_uid{};
    std::vector<std::pair<Writer, std::string>> writes{};  // each with the version that it made
  };
  struct Slot {
    EntryPtr entry{};  // null only while ahead
    Relist::Mark mark = 0;
    std::unique_ptr<Ahead> ahead{};
    std::vector<std::uint64_t> notes{};
  };
  using Slots = std::map<Key, Slot>;
  struct Feed {
    Relist relist{};
    std::string listed_version{};
    std::optional<Error> gap = Error(ErrorCode::Timeout, "the cache is not filled yet");
    std::optional<ErrorCode> refusal{};
    bool listing = false;
    bool tried = false;  // a list has finished or failed
  };
  struct Change {
    Key key{};
    std::string version{};
    EntryPtr before{};
    EntryPtr after{};
    std::uint64_t readers = 0;  // whom to tell
  };
  // A request in flight. Its writer is told of changes only once the answer shows whose they are.
  struct Pending {
    Key key{};
    std::optional<Writer> writer{};
    std::string uid{};  // as cached when it was sent
    std::vector<Change> concurrent{};
  };

  static bool is_late_first_list(const Feed& feed);
  static bool made_by(const Writer& writer, const std::string& version, const Change& change);
  std::optional<std::size_t> feed_of(std::string_view ns) const;
  void deliver(std::size_t feed, const Key& key, const std::string& version, const EntryPtr& entry,
               std::string_view uid);
  Change apply_watch_event(const Key& key, const std::string& version, EntryPtr entry,
                           std::string_view uid);
  bool is_ours(const Key& key, const std::string& version, const Ahead* ahead) const;
  void store_answer(Pending& pending, const Key& key, const std::string& version, EntryPtr entry);
  void store_absence(const Pending& pending);
  static Ahead& mark_ahead(Slot& slot);
  void store(Slots::iterator slot, EntryPtr entry);
  void notify_readers(const Change& change) const;

  const std::vector<std::string> namespaces_;
  const Project project_;
  const Changed changed_;

  mutable std::mutex mutex_;
  mutable std::condition_variable_any tried_;
  std::vector<Feed> feeds_;
  Slots slots_;
  std::set<std::tuple<std::size_t, std::string, Key>> index_;
  std::set<std::pair<std::uint64_t, const Slots::value_type*>> by_owner_;
  std::list<Pending> pending_;
};

// Make one before a request about one object is sent, and tell it the answer. One thread at a time.
class KindCache::Request {
 public:
  // The key has no name if the server is to choose one. A writer is not told of its own change.
  Request(KindCache& cache, const Key& key, std::optional<Writer> writer = {});
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request();

  void found(const Object& object);
  void found_none();

 private:
  KindCache& cache_;
  std::list<Pending>::iterator pending_;
};

}  // namespace rootward::detail
