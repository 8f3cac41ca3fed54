// One controller's view of one kind in the SharedCache: which objects it sees, how much of each,
// and its requests about them. Thread-safe.
#pragma once

#include "cached_form.hpp"
#include "field_selector.hpp"
#include "rootward/kube/detail/kind_cache.hpp"
#include "rootward/kube/selector.hpp"
#include "rootward/sdk/controller.hpp"
#include "stamp.hpp"

namespace rootward::detail {

struct ReaderOptions {
  Kind kind{};
  Form form = Form::Whole;
  std::vector<std::string> namespaces{};  // empty: all
  LabelSelector selector{};
  std::function<bool(const Object&)> filter{};  // for what a selector cannot say
  std::vector<Index> indexes{};
  std::string field_manager{};  // under which an Identity reader applies
  std::function<void(const Key&, const EntryPtr& before, const EntryPtr& after)> changed{};
  FieldSelector fields{};
  bool keeps_text = false;  // an Identity reader that also reads whole objects
  bool anywhere = false;    // an Identity reader whose objects may be tracked by label
};

class CacheReader;

// One kind in the SharedCache, and the readers that share it.
struct CachedKind {
  Kind kind{};  // in the version that is cached
  std::vector<CacheReader*> readers{};
  bool whole = false;  // else only metadata is fetched
  FieldSets field_sets{};
  std::optional<KindCache> cache{};
};

class CacheReader {
 public:
  explicit CacheReader(ReaderOptions options);
  void join(CachedKind& source);  // once, before its cache is made
  // What the readers of a kind keep of an object between them; null if none sees it.
  static EntryPtr project(const std::vector<CacheReader*>& readers, const Object& object);

  const ReaderOptions& options() const { return options_; }
  const Kind& kind() const { return source_->kind; }

  // In these an empty `ns` means any of its namespaces. See KindCache.
  bool covers(std::string_view ns) const;
  std::optional<Error> gap(std::string_view ns) const;
  bool refused(ErrorCode code) const;
  bool listing(std::string_view ns) const { return source_->cache->listing(ns); }
  std::vector<Key> keys(std::string_view ns = {}) const;
  std::vector<Key> find(std::string_view index, std::string_view value, std::string_view ns) const;
  std::vector<Key> owned_by(std::string_view uid) const;
  EntryPtr get(const Key& key) const;
  Object object(const Entry& entry) const;  // in its form

  // These two ask the server, and cache the answer. Of an owned object, read() may give only the
  // metadata. If all that a write changes was done to the version `basis` ("" for an absent
  // object), this reader is not told of it.
  std::optional<Object> read(const Client& client, const Key& key) const;
  Object write(const Client& client, const Key& key, const std::optional<std::string>& basis,
               const std::function<Object()>& send) const;

  // Whether applying the same again could change nothing: an owned object, or else a status.
  void note_applied(const Object& stored, std::uint64_t digest) const;
  void note_as_applied(const Key& key, const Entry& child, std::uint64_t digest) const;
  bool has_applied(const Key& key, std::uint64_t digest) const;
  bool has_note(const Key& key) const { return source_->cache->note(number_, key) != 0; }

  // What an owned object itself says of our last apply. Only one with a stamp has its fields kept.
  const std::string& stamp_name() const { return stamp_name_; }
  std::optional<Stamp> stamp(const Entry& child) const;
  std::shared_ptr<const Json> applied_fields(const Entry& stamped) const;
  bool is_in_order(const Entry& stamped, const Object& manifest) const;

 private:
  static std::uint64_t applied_digest(const std::vector<CacheReader*>& readers,
                                      const Object& object);
  bool sees(const Object& object) const;
  void add_index_values(const Object& object, Entry& entry) const;
  void add_stamp(const Object& child, std::string_view owner_uid, Entry& entry) const;

  const ReaderOptions options_;
  const std::string stamp_name_;
  CachedKind* source_ = nullptr;
  KindCache::Reader number_ = 0;
  std::size_t first_index_ = 0;  // the kind's readers number their indexes in one sequence
};

}  // namespace rootward::detail
