#include "mirror.hpp"

#include <algorithm>

#include "rootward/kube/detail/strings.hpp"

namespace rootward::detail {
namespace {

std::vector<std::string> distinct(const std::vector<std::string>& namespaces) {
  if (namespaces.empty()) return {""};
  const std::set<std::string> unique(namespaces.begin(), namespaces.end());
  return {unique.begin(), unique.end()};
}

// One resource's versions are rising numbers. Where they are not, nothing counts as old.
bool no_newer(const std::string& version, const std::string& than) {
  const auto is_number = [](const std::string& text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  };
  if (!is_number(version) || !is_number(than)) return version == than;
  return version.size() == than.size() ? version <= than : version.size() < than.size();
}

// Copies of an exception share their text through a count that ThreadSanitizer cannot see.
Error unshared(const Error& error) {
  return {error.code(), error.what(), error.status(), error.reason()};
}

std::uint64_t seal(const Entry& entry, std::uint64_t digest) {
  return stable_hash(concat(entry.uid, '/', entry.fingerprint, '/', digest));
}

}  // namespace

Mirror::Mirror(const std::vector<std::string>& namespaces, Project project, Changed changed)
    : namespaces_(distinct(namespaces)),
      project_(std::move(project)),
      changed_(std::move(changed)),
      feeds_(namespaces_.size()) {}

// Every feed of a cluster-scoped kind brings every object, and only the first is heeded.
std::optional<std::size_t> Mirror::feed_of(std::string_view ns) const {
  if (ns.empty() || namespaces_.front().empty()) return 0;
  const auto found = std::lower_bound(namespaces_.begin(), namespaces_.end(), ns);
  if (found == namespaces_.end() || *found != ns) return {};
  return found - namespaces_.begin();
}

// A list is newer than all that we wrote before it, even if its versions are lower, as after a
// restore of etcd. How it relates to a request that is out is unknown, so that answer is dropped.
void Mirror::list_started(std::size_t feed) {
  News news;
  {
    const std::lock_guard lock(mutex_);
    for (auto flight = flights_.begin(); flight != flights_.end();) {
      const bool affected = feed_of(flight->first.ns) == feed;
      if (affected && flight->second.held) accept(flight->first, *flight->second.held, news);
      flight = affected ? flights_.erase(flight) : std::next(flight);
    }
    for (auto& [key, slot] : slots_) {
      if (feed_of(key.ns) == feed) slot.ahead = false;
    }
    ++feeds_[feed].listing;
    feeds_[feed].in_list = true;
  }
  announce(news);
}

void Mirror::list_finished(std::size_t feed) {
  News news;
  {
    const std::lock_guard lock(mutex_);
    std::vector<Key> gone;
    for (const auto& [key, slot] : slots_) {
      if (feed_of(key.ns) == feed && slot.listing != feeds_[feed].listing) gone.push_back(key);
    }
    for (const Key& key : gone) store(key, nullptr, false, news);
    feeds_[feed].in_list = false;
    feeds_[feed].gap.reset();
  }
  announce(news);
}

void Mirror::failed(std::size_t feed, const Error& error) {
  const std::lock_guard lock(mutex_);
  if (feeds_[feed].gap) feeds_[feed].gap = unshared(error);
}

void Mirror::put(std::size_t feed, const Object& object) {
  hear(feed, object.key(), {project_(object), object.resource_version()});
}

void Mirror::erase(std::size_t feed, const Key& key) {
  hear(feed, key, {});
}

void Mirror::hear(std::size_t feed, const Key& key, Heard heard) {
  if (feed_of(key.ns) != feed) return;
  News news;
  {
    const std::lock_guard lock(mutex_);
    if (const auto flight = flights_.find(key); flight != flights_.end()) {
      flight->second.held = std::move(heard);
    } else {
      accept(key, heard, news);
    }
  }
  announce(news);
}

void Mirror::accept(const Key& key, const Heard& heard, News& news) {
  const auto slot = slots_.find(key);
  const bool old = slot != slots_.end() && slot->second.ahead && !heard.version.empty() &&
                   no_newer(heard.version, slot->second.entry->version);
  if (!old) store(key, heard.entry, false, news);
}

void Mirror::store(const Key& key, const EntryPtr& entry, bool ahead, News& news) {
  Slot& slot = slots_[key];
  const EntryPtr before = slot.entry;
  if (before) {
    for (const auto& [index, value] : before->indexed) index_.erase({index, value, key});
  }
  if (entry) {
    for (const auto& [index, value] : entry->indexed) index_.emplace(index, value, key);
    slot = {entry, feeds_[*feed_of(key.ns)].listing, ahead, slot.applied};
  } else {
    slots_.erase(key);
  }
  const bool same = before && entry ? before->version == entry->version && before->uid == entry->uid
                                    : before == entry;
  if (!same) news.emplace_back(key, before, entry);
}

void Mirror::announce(const News& news) const {
  for (const auto& [key, before, after] : news) changed_(key, before, after);
}

// Zero if the answer cannot be kept.
std::uint64_t Mirror::take_off(const Key& key) {
  const std::optional<std::size_t> feed = feed_of(key.ns);
  const std::lock_guard lock(mutex_);
  if (!feed || feeds_[*feed].in_list) return 0;
  return flights_.emplace(key, Flight{++last_flight_}).second ? last_flight_ : 0;
}

void Mirror::land(const Key& key, std::uint64_t flight, const std::optional<EntryPtr>& answer,
                  const std::optional<std::string>& basis) {
  News news;
  {
    const std::lock_guard lock(mutex_);
    const auto found = flights_.find(key);
    if (found == flights_.end() || found->second.number != flight) return;
    const std::optional<Heard> held = std::move(found->second.held);
    flights_.erase(found);
    if (answer) {
      const auto slot = slots_.find(key);
      const bool ours_alone = basis == (slot == slots_.end() ? "" : slot->second.entry->version);
      store(key, *answer, true, news);
      if (ours_alone) news.clear();
    }
    if (held) accept(key, *held, news);
  }
  announce(news);
}

std::optional<Object> Mirror::through(const Key& key, const std::optional<std::string>& basis,
                                      const std::function<std::optional<Object>()>& request) {
  const std::uint64_t flight = take_off(key);
  std::optional<Object> answer;
  EntryPtr entry;
  try {
    answer = request();
    if (answer) entry = project_(*answer);
  } catch (...) {
    land(key, flight, std::nullopt, std::nullopt);
    throw;
  }
  land(key, flight, entry, basis);
  return answer;
}

void Mirror::note_applied(const Object& stored, std::uint64_t digest) {
  const EntryPtr entry = project_(stored);
  const std::lock_guard lock(mutex_);
  const auto slot = slots_.find(stored.key());
  if (entry && slot != slots_.end()) slot->second.applied = seal(*entry, digest);
}

bool Mirror::has_applied(const Key& key, std::uint64_t digest) const {
  const std::lock_guard lock(mutex_);
  const auto slot = slots_.find(key);
  return slot != slots_.end() && slot->second.applied == seal(*slot->second.entry, digest);
}

std::optional<Error> Mirror::gap(std::string_view ns) const {
  const std::lock_guard lock(mutex_);
  for (std::size_t feed = 0; feed < feeds_.size(); ++feed) {
    if (feeds_[feed].gap && (ns.empty() || feed_of(ns) == feed)) return unshared(*feeds_[feed].gap);
  }
  return {};
}

EntryPtr Mirror::get(const Key& key) const {
  const std::lock_guard lock(mutex_);
  const auto slot = slots_.find(key);
  return slot == slots_.end() ? nullptr : slot->second.entry;
}

std::vector<Key> Mirror::keys(std::string_view ns) const {
  std::vector<Key> found;
  const std::lock_guard lock(mutex_);
  for (auto slot = slots_.lower_bound({std::string(ns), ""});
       slot != slots_.end() && (ns.empty() || slot->first.ns == ns); ++slot) {
    found.push_back(slot->first);
  }
  return found;
}

std::vector<Key> Mirror::find(std::size_t index, std::string_view value,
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

}  // namespace rootward::detail
