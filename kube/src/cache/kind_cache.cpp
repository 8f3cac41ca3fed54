#include "rootward/kube/detail/kind_cache.hpp"

#include <algorithm>

#include "rootward/base/strings.hpp"
#include "rootward/kube/watch.hpp"
#include "watch_state_machine.hpp"

namespace rootward::detail {
namespace {

std::vector<std::string> distinct(const std::vector<std::string>& namespaces) {
  if (namespaces.empty()) return {""};
  const std::set<std::string> unique(namespaces.begin(), namespaces.end());
  return {unique.begin(), unique.end()};
}

// Copies of an exception share their text through a count that ThreadSanitizer cannot see.
Error unshared(const Error& error) {
  return {error.code(), error.what(), error.status(), error.reason()};
}

std::uint64_t readers_of(const EntryPtr& entry) {
  return entry ? entry->readers : 0;
}

EntryPtr as_seen_by(KindCache::Reader reader, const EntryPtr& entry) {
  return (readers_of(entry) & KindCache::bit(reader)) != 0 ? entry : nullptr;
}

// The write that removes the last finalizer is answered with the object that it has deleted.
bool is_deleted(const Object& object) {
  const Json& metadata = object["metadata"];
  return object.deleting() && metadata["finalizers"].empty() &&
         metadata["deletionGracePeriodSeconds"] == 0;
}

}  // namespace

KindCache::KindCache(const std::vector<std::string>& namespaces, Project project, Changed changed)
    : namespaces_(distinct(namespaces)),
      project_(std::move(project)),
      changed_(std::move(changed)),
      feeds_(namespaces_.size()) {}

// Every feed of a cluster-scoped kind delivers every object, so only the first is used.
std::optional<std::size_t> KindCache::feed_of(std::string_view ns) const {
  if (ns.empty() || namespaces_.front().empty()) return 0;
  const auto found = std::lower_bound(namespaces_.begin(), namespaces_.end(), ns);
  if (found == namespaces_.end() || *found != ns) return {};
  return found - namespaces_.begin();
}

// A list is newer than all that we wrote before it, even if its versions are lower, as after a
// restore of etcd.
void KindCache::list_started(std::size_t feed) {
  const std::lock_guard lock(mutex_);
  for (auto& [key, slot] : slots_) {
    if (!slot.ahead || feed_of(key.ns) != feed) continue;
    slot.ahead->version.clear();
    slot.ahead->deleted_uid.clear();
  }
  feeds_[feed].relist.start();
  feeds_[feed].listing = true;
  feeds_[feed].listed_version.clear();
}

// The first list that succeeds after a 403 or a missing CRD. Readers are already running, so they
// are told of its objects only at its end: before that, their reads would still fail.
bool KindCache::is_late_first_list(const Feed& feed) {
  return feed.gap && feed.refusal;
}

void KindCache::list_finished(std::size_t feed, const std::string& version) {
  std::vector<Change> changes;
  {
    const std::lock_guard lock(mutex_);
    const auto in_feed = [&](const Key& key) { return feed_of(key.ns) == feed; };
    for (const Key& key : feeds_[feed].relist.missing(slots_, in_feed)) {
      changes.push_back(apply_watch_event(key, version, nullptr, {}));
    }
    if (is_late_first_list(feeds_[feed])) {
      for (const auto& [key, slot] : slots_) {
        if (!in_feed(key) || !slot.entry) continue;
        changes.push_back({key, slot.entry->version, nullptr, slot.entry, slot.entry->readers});
      }
    }
    feeds_[feed].listed_version = version;
    feeds_[feed].gap.reset();
  }
  for (const Change& change : changes) notify_readers(change);
  const std::lock_guard lock(mutex_);
  feeds_[feed].listing = false;
  feeds_[feed].tried = true;
  tried_.notify_all();
}

void KindCache::watching(std::size_t feed) {
  const std::lock_guard lock(mutex_);
  feeds_[feed].refusal.reset();
}

void KindCache::failed(std::size_t feed, const Error& error) {
  const std::lock_guard lock(mutex_);
  if (feeds_[feed].gap) feeds_[feed].gap = unshared(error);
  feeds_[feed].tried = true;
  tried_.notify_all();
  if (!is_refusal(error)) return;
  feeds_[feed].refusal = error.code() == ErrorCode::NotServed ? error.code() : ErrorCode::Forbidden;
}

void KindCache::put(std::size_t feed, const Object& object) {
  deliver(feed, object.key(), object.resource_version(), project_(object), object.uid());
}

bool KindCache::put_echo(std::size_t feed, const Key& key, const std::string& version) {
  std::unique_lock lock(mutex_);
  const auto slot = slots_.find(key);
  if (slot == slots_.end() || !slot->second.ahead || slot->second.ahead->version != version) {
    return false;
  }
  const EntryPtr entry = slot->second.entry;
  lock.unlock();
  if (!entry || entry->version != version) return false;
  deliver(feed, key, version, entry, entry->uid);
  return true;
}

void KindCache::erase(std::size_t feed, const Key& key, const std::string& version) {
  deliver(feed, key, version, nullptr, {});
}

void KindCache::deliver(std::size_t feed, const Key& key, const std::string& version,
                        const EntryPtr& entry, std::string_view uid) {
  if (feed_of(key.ns) != feed) return;
  std::unique_lock lock(mutex_);
  const Change change = apply_watch_event(key, version, entry, uid);
  if (is_late_first_list(feeds_[feed])) return;
  lock.unlock();
  notify_readers(change);
}

bool KindCache::made_by(const Writer& writer, const std::string& version, const Change& change) {
  const EntryPtr before = as_seen_by(writer.reader, change.before);
  return change.version == version && (before ? before->version : "") == writer.basis;
}

// The watch may bring a write before its answer does.
bool KindCache::is_ours(const Key& key, const std::string& version, const Ahead* ahead) const {
  return (ahead != nullptr && (version == ahead->version || is_earlier(version, ahead->version))) ||
         std::ranges::find(pending_, key, &Pending::key) != pending_.end();
}

// `uid` is empty for a deletion.
KindCache::Change KindCache::apply_watch_event(const Key& key, const std::string& version,
                                               EntryPtr entry, std::string_view uid) {
  const auto found = slots_.try_emplace(key).first;
  Slot& slot = found->second;
  slot.mark = feeds_[*feed_of(key.ns)].relist.mark();
  Ahead* const ahead = slot.ahead.get();
  const bool behind = ahead != nullptr && (is_earlier(version, ahead->version) ||
                                           (!uid.empty() && uid == ahead->deleted_uid));

  Change change{key, version, ahead != nullptr ? ahead->watched : slot.entry, entry};
  if (change.before && entry && change.before->status_digest != entry->status_digest &&
      is_ours(key, version, ahead)) {
    auto marked = std::make_shared<Entry>(*entry);
    marked->own_status = true;
    change.after = entry = std::move(marked);
  }
  // What we created has gone before the watch saw it.
  if (!change.before && !entry && !behind) change.before = slot.entry;
  if (!change.before || !entry || change.before->version != version || change.before->uid != uid) {
    change.readers = readers_of(change.before) | readers_of(entry);
  }
  if (ahead != nullptr) {
    for (const auto& [writer, made] : ahead->writes) {
      if (made_by(writer, made, change)) change.readers &= ~bit(writer.reader);
    }
    std::erase_if(ahead->writes, [&](const auto& one) { return !is_earlier(version, one.second); });
    ahead->watched = entry;
  }
  for (Pending& pending : pending_) {
    if (pending.key.ns != key.ns || (!pending.key.name.empty() && pending.key != key)) continue;
    const std::uint64_t held = pending.writer ? change.readers & bit(pending.writer->reader) : 0;
    pending.concurrent.emplace_back(change).readers = held;
    change.readers &= ~held;
  }
  if (!behind) {
    slot.ahead.reset();
    store(found, entry);
  }
  return change;
}

KindCache::Ahead& KindCache::mark_ahead(Slot& slot) {
  if (!slot.ahead) slot.ahead = std::make_unique<Ahead>(Ahead{.watched = slot.entry});
  return *slot.ahead;
}

void KindCache::store_answer(Pending& pending, const Key& key, const std::string& version,
                             EntryPtr entry) {
  const std::optional<std::size_t> feed = feed_of(key.ns);
  if (!feed) return;
  const auto passed = [&](const std::string& known) {
    return known == version || is_earlier(version, known);
  };
  bool known = passed(feeds_[*feed].listed_version);
  for (Change& change : pending.concurrent) {
    if (change.key != key) continue;
    known = known || passed(change.version);
    if (pending.writer && made_by(*pending.writer, version, change)) change.readers = 0;
  }
  auto found = slots_.find(key);
  if (found == slots_.end()) {
    if (known || !entry) return;
    found = slots_.try_emplace(key).first;
  }
  Slot& slot = found->second;
  if (known || (slot.entry && passed(slot.entry->version))) return;
  if (slot.ahead &&
      (passed(slot.ahead->version) || (entry && entry->uid == slot.ahead->deleted_uid))) {
    return;
  }
  Ahead& ahead = mark_ahead(slot);
  ahead.version = version;
  if (pending.writer) ahead.writes.emplace_back(*pending.writer, version);
  store(found, std::move(entry));
}

// The answer has no version, so it applies only to the object that was cached when it was asked
// for.
void KindCache::store_absence(const Pending& pending) {
  const auto found = slots_.find(pending.key);
  if (found == slots_.end() || !found->second.entry || found->second.entry->uid != pending.uid) {
    return;
  }
  mark_ahead(found->second).deleted_uid = pending.uid;
  store(found, nullptr);
}

void KindCache::store(Slots::iterator slot, EntryPtr entry) {
  const Key& key = slot->first;
  EntryPtr& stored = slot->second.entry;
  if (stored) {
    for (const auto& [index, value] : stored->indexed) index_.erase({index, value, key});
    by_owner_.erase({stored->owner_uid_hash, &*slot});
  }
  stored = std::move(entry);
  if (stored) {
    for (const auto& [index, value] : stored->indexed) index_.emplace(index, value, key);
    if (!stored->owner_name.empty()) by_owner_.emplace(stored->owner_uid_hash, &*slot);
  } else if (!slot->second.ahead) {
    slots_.erase(slot);
  }
}

void KindCache::notify_readers(const Change& change) const {
  for (Reader reader = 0; reader < kMostReaders && bit(reader) <= change.readers; ++reader) {
    if ((change.readers & bit(reader)) == 0) continue;
    changed_(reader, change.key, as_seen_by(reader, change.before),
             as_seen_by(reader, change.after));
  }
}

KindCache::Request::Request(KindCache& cache, const Key& key, std::optional<Writer> writer)
    : cache_(cache) {
  const std::lock_guard lock(cache_.mutex_);
  const auto slot = cache_.slots_.find(key);
  const bool cached = slot != cache_.slots_.end() && slot->second.entry;
  pending_ = cache_.pending_.insert(
      cache_.pending_.end(), {key, std::move(writer), cached ? slot->second.entry->uid : ""});
}

KindCache::Request::~Request() {
  std::unique_lock lock(cache_.mutex_);
  const std::vector<Change> held = std::move(pending_->concurrent);
  cache_.pending_.erase(pending_);
  lock.unlock();
  for (const Change& change : held) cache_.notify_readers(change);
}

void KindCache::Request::found(const Object& object) {
  if (is_deleted(object)) return found_none();
  EntryPtr entry = cache_.project_(object);
  const std::lock_guard lock(cache_.mutex_);
  cache_.store_answer(*pending_, object.key(), object.resource_version(), std::move(entry));
}

void KindCache::Request::found_none() {
  const std::lock_guard lock(cache_.mutex_);
  cache_.store_absence(*pending_);
}

std::optional<Error> KindCache::gap(std::string_view ns) const {
  const std::lock_guard lock(mutex_);
  for (std::size_t feed = 0; feed < feeds_.size(); ++feed) {
    if (feeds_[feed].gap && (ns.empty() || feed_of(ns) == feed)) return unshared(*feeds_[feed].gap);
  }
  return {};
}

bool KindCache::refused(std::string_view ns, ErrorCode code) const {
  const std::lock_guard lock(mutex_);
  for (std::size_t feed = 0; feed < feeds_.size(); ++feed) {
    if (feeds_[feed].refusal == code && (ns.empty() || feed_of(ns) == feed)) return true;
  }
  return false;
}

bool KindCache::listing(std::string_view ns) const {
  const std::optional<std::size_t> feed = feed_of(ns);
  const std::lock_guard lock(mutex_);
  return feed && feeds_[*feed].listing;
}

void KindCache::await_list(std::string_view ns, const std::stop_token& stop) const {
  const std::optional<std::size_t> feed = feed_of(ns);
  std::unique_lock lock(mutex_);
  tried_.wait(lock, stop, [&] { return !feed || feeds_[*feed].tried; });
}

EntryPtr KindCache::get(Reader reader, const Key& key) const {
  const std::lock_guard lock(mutex_);
  const auto slot = slots_.find(key);
  return slot == slots_.end() ? nullptr : as_seen_by(reader, slot->second.entry);
}

std::vector<Key> KindCache::keys(Reader reader, std::string_view ns) const {
  std::vector<Key> found;
  const std::lock_guard lock(mutex_);
  for (auto slot = slots_.lower_bound({std::string(ns), ""});
       slot != slots_.end() && (ns.empty() || slot->first.ns == ns); ++slot) {
    if (as_seen_by(reader, slot->second.entry)) found.push_back(slot->first);
  }
  return found;
}

std::vector<Key> KindCache::find(std::size_t index, std::string_view value,
                                 std::string_view ns) const {
  std::vector<Key> found;
  const std::lock_guard lock(mutex_);
  for (auto row = index_.lower_bound({index, std::string(value), Key{std::string(ns), ""}});
       row != index_.end(); ++row) {
    const auto& [its_index, its_value, key] = *row;
    if (its_index != index || its_value != value || (!ns.empty() && key.ns != ns)) break;
    found.push_back(key);
  }
  return found;
}

std::vector<Key> KindCache::owned_by(Reader reader, std::string_view owner_uid) const {
  const std::uint64_t hash = stable_hash(owner_uid);
  std::vector<Key> found;
  const std::lock_guard lock(mutex_);
  for (auto row = by_owner_.lower_bound({hash, nullptr});
       row != by_owner_.end() && row->first == hash; ++row) {
    if (as_seen_by(reader, row->second->second.entry)) found.push_back(row->second->first);
  }
  std::sort(found.begin(), found.end());
  return found;
}

void KindCache::set_note(Reader reader, const Key& key, std::uint64_t note) {
  const std::lock_guard lock(mutex_);
  const auto slot = slots_.find(key);
  if (slot == slots_.end()) return;
  std::vector<std::uint64_t>& notes = slot->second.notes;
  if (notes.size() <= reader) notes.resize(reader + 1);
  notes[reader] = note;
}

std::uint64_t KindCache::note(Reader reader, const Key& key) const {
  const std::lock_guard lock(mutex_);
  const auto slot = slots_.find(key);
  if (slot == slots_.end() || slot->second.notes.size() <= reader) return 0;
  return slot->second.notes[reader];
}

}  // namespace rootward::detail
