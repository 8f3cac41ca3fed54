#include "cache_reader.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "parent.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/kube/detail/managed_fields.hpp"
#include "rootward/kube/log.hpp"
#include "turn_trace.hpp"

namespace rootward::detail {
namespace {

std::uint64_t applied_hash(const std::string& uid, std::uint64_t state, std::uint64_t digest) {
  return stable_hash(fmt::format("{}/{}/{}", uid, state, digest));
}

}  // namespace

CacheReader::CacheReader(ReaderOptions options)
    : options_(std::move(options)), stamp_name_(detail::stamp_name(options_.field_manager)) {}

void CacheReader::join(CachedKind& source) {
  source_ = &source;
  number_ = source.readers.size();
  for (const CacheReader* other : source.readers) first_index_ += other->options_.indexes.size();
  source.readers.push_back(this);
  source.whole = source.whole || options_.form == Form::Whole || options_.keeps_text ||
                 options_.fields.needs_whole_object() ||
                 (options_.form == Form::Identity && hides_new_order(source.kind));
}

bool CacheReader::sees(const Object& object) const {
  return covers(object.ns()) &&
         (options_.selector.empty() || options_.selector.matches(object.labels())) &&
         options_.fields.matches(object) && (!options_.filter || options_.filter(object));
}

// Whoever changes a field of ours takes it out of our managedFields entry, and a busy status
// touches neither that nor the generation.
std::uint64_t CacheReader::applied_digest(const std::vector<CacheReader*>& readers,
                                          const Object& object) {
  std::string entries;
  for (const CacheReader* reader : readers) {
    if (reader->options_.form != Form::Identity) continue;
    if (const Json* ours = applied_entry(object, reader->options_.field_manager)) {
      entries += (*ours)["time"].string_or("") + fields_text(*ours);
    }
  }
  if (object.generation() == 0 || entries.empty()) return stable_hash(object.resource_version());
  return stable_hash(fmt::format("{}{}", object.generation(), entries));
}

void CacheReader::add_index_values(const Object& object, Entry& entry) const {
  for (std::size_t i = 0; i < options_.indexes.size(); ++i) {
    try {
      for (std::string& value : options_.indexes[i].values(object)) {
        entry.indexed.emplace_back(first_index_ + i, std::move(value));
      }
    } catch (...) {
      log::error("an index function failed: " + thrown(),
                 {{"index", options_.indexes[i].name}, {"key", object.key().text()}});
    }
  }
}

void CacheReader::add_stamp(const Object& child, std::string_view owner_uid, Entry& entry) const {
  const std::optional<Stamp> stamp = stamp_on(child, stamp_name_);
  const Json* ours = applied_entry(child, options_.field_manager);
  if (!stamp || ours == nullptr) return;
  FieldSets& sets = source_->field_sets;
  FieldSets::Text fields = sets.share(fields_text(*ours), owner_uid);
  const std::uint64_t order = hides_new_order(kind()) ? order_of(child, *sets.parsed(fields)) : 0;
  entry.stamps.push_back({number_, stamp->digest, stamp->generation, std::move(fields), order});
}

EntryPtr CacheReader::project(const std::vector<CacheReader*>& readers, const Object& object) {
  Entry entry{object.uid(), object.resource_version(), object.generation()};
  Form kept = Form::Identity;
  for (const CacheReader* reader : readers) {
    if (!reader->sees(object)) continue;
    const ReaderOptions& options = reader->options_;
    entry.readers |= KindCache::bit(reader->number_);
    kept = std::min(kept, options.keeps_text ? Form::Whole : options.form);
    if (!options.indexes.empty()) reader->add_index_values(in_form(object, options.form), entry);
    if (options.form != Form::Identity) continue;
    const Parent owner = parent_of(object).value_or(Parent());
    entry.owner_name = Key{owner.ns, owner.name}.text();
    entry.owner_uid_hash = stable_hash(owner.uid);
    entry.applied_digest = applied_digest(readers, object);
    reader->add_stamp(object, owner.uid, entry);
  }
  if (entry.readers == 0) return nullptr;
  if (kept != Form::Identity) {
    entry.text = text_in_form(object, kept);
    entry.status_digest = digest_of(object["status"]);
  }
  return std::make_shared<const Entry>(std::move(entry));
}

bool CacheReader::covers(std::string_view ns) const {
  const std::vector<std::string>& ours = options_.namespaces;
  return ns.empty() || ours.empty() || std::ranges::find(ours, ns) != ours.end();
}

std::optional<Error> CacheReader::gap(std::string_view ns) const {
  if (!ns.empty() || options_.namespaces.empty()) return source_->cache->gap(ns);
  for (const std::string& each : options_.namespaces) {
    if (std::optional<Error> found = source_->cache->gap(each)) return found;
  }
  return {};
}

bool CacheReader::refused(ErrorCode code) const {
  const auto refused_in = [&](std::string_view ns) { return source_->cache->refused(ns, code); };
  return options_.namespaces.empty() ? refused_in("")
                                     : std::ranges::any_of(options_.namespaces, refused_in);
}

std::vector<Key> CacheReader::keys(std::string_view ns) const {
  return source_->cache->keys(number_, ns);
}

std::vector<Key> CacheReader::find(std::string_view index, std::string_view value,
                                   std::string_view ns) const {
  const auto found = std::ranges::find(options_.indexes, index, &Index::name);
  return source_->cache->find(first_index_ + (found - options_.indexes.begin()), value, ns);
}

std::vector<Key> CacheReader::owned_by(std::string_view uid) const {
  return source_->cache->owned_by(number_, uid);
}

EntryPtr CacheReader::get(const Key& key) const {
  return source_->cache->get(number_, key);
}

Object CacheReader::object(const Entry& entry) const {
  Object stored(Json::parse(entry.text));
  if (options_.form == Form::Metadata && source_->whole) return in_form(stored, Form::Metadata);
  return stored;
}

std::optional<Object> CacheReader::read(const Client& client, const Key& key) const {
  KindCache::Request request(*source_->cache, key);
  std::optional<Object> live = client.get(kind(), key, {.metadata_only = !source_->whole});
  live ? request.found(*live) : request.found_none();
  return live;
}

Object CacheReader::write(const Client& client, const Key& key,
                          const std::optional<std::string>& basis,
                          const std::function<Object()>& send) const {
  std::optional<KindCache::Writer> writer;
  if (basis) writer = {number_, *basis};
  KindCache::Request request(*source_->cache, key, std::move(writer));
  Object stored = TurnTrace::around({kind(), key, get(key), &client}, send);
  if (!source_->whole || stored.kind() == kind()) {
    request.found(stored);
  } else if (const std::optional<Object> converted = client.get(kind(), key)) {
    request.found(*converted);
  }
  return stored;
}

void CacheReader::note_applied(const Object& stored, std::uint64_t digest) const {
  const std::uint64_t state = options_.form == Form::Identity
                                  ? applied_digest(source_->readers, stored)
                                  : digest_of(stored["status"]);
  source_->cache->set_note(number_, stored.key(), applied_hash(stored.uid(), state, digest));
}

void CacheReader::note_as_applied(const Key& key, const Entry& child, std::uint64_t digest) const {
  source_->cache->set_note(number_, key, applied_hash(child.uid, child.applied_digest, digest));
}

std::optional<Stamp> CacheReader::stamp(const Entry& child) const {
  const auto found = std::ranges::find(child.stamps, number_, &StampedFields::reader);
  if (found == child.stamps.end()) return {};
  return Stamp{found->digest, found->generation};
}

std::shared_ptr<const Json> CacheReader::applied_fields(const Entry& stamped) const {
  return source_->field_sets.parsed(
      std::ranges::find(stamped.stamps, number_, &StampedFields::reader)->fields);
}

bool CacheReader::is_in_order(const Entry& stamped, const Object& manifest) const {
  return !hides_new_order(kind()) ||
         std::ranges::find(stamped.stamps, number_, &StampedFields::reader)->order ==
             order_of(manifest, *applied_fields(stamped));
}

bool CacheReader::has_applied(const Key& key, std::uint64_t digest) const {
  const EntryPtr entry = get(key);
  if (!entry) return false;
  const std::uint64_t state =
      options_.form == Form::Identity ? entry->applied_digest : entry->status_digest;
  return source_->cache->note(number_, key) == applied_hash(entry->uid, state, digest);
}

}  // namespace rootward::detail
