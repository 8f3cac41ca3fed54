#include "tracker/owner_cache.hpp"

#include <algorithm>

#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/ownerref/detail/cached_walk.hpp"

namespace rootward::rollout::detail {

using namespace std::chrono_literals;

OwnerCache::OwnerCache(Client client, Kinds spellings, std::function<void(const Uid&)> changed)
    : client_(std::move(client)), changed_(std::move(changed)) {
  if (spellings.root.empty() && spellings.stop_at.empty()) kinds_ = spellings;
  thread_ = std::thread([this, spellings = std::move(spellings)] { run(spellings); });
}

OwnerCache::~OwnerCache() {
  thread_.join();
}

std::optional<OwnerCache::Kinds> OwnerCache::kinds() const {
  const std::lock_guard lock(mutex_);
  return kinds_;
}

Owners OwnerCache::find(const OwnerReference& controller, const std::string& ns) {
  const Id id(Uid::of(controller.uid), ns);
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = entries_.try_emplace(id, Entry{controller});
  entry->second.asked = true;
  if (added) {
    queue_.emplace(Clock::time_point(), id);  // ahead of every second walk
    wake_.notify_one();
  }
  return entry->second.owners;
}

bool OwnerCache::resolve(const Kinds& spellings) {
  const auto resolved = [this](const std::string& spelling) {
    return spelling.empty() ? spelling : ownerref::resolve_kind(client_, spelling);
  };
  while (!kinds()) {
    try {
      Kinds found{resolved(spellings.root), resolved(spellings.stop_at)};
      const std::lock_guard lock(mutex_);
      kinds_ = std::move(found);
    } catch (const std::exception& error) {
      log::debug(error.what());  // the watches report the same outage
      if (!rootward::detail::sleep_for(jitter_.next(), client_.stop_token())) return false;
    }
  }
  changed_({});
  return true;
}

void OwnerCache::run(const Kinds& spellings) {
  if (!resolve(spellings)) return;
  std::unique_lock lock(mutex_);
  while (!client_.stop_token().stop_requested()) {
    const auto due = [this] { return !queue_.empty() && queue_.begin()->first <= Clock::now(); };
    const Clock::time_point next = queue_.empty() ? Clock::now() + 24h : queue_.begin()->first;
    if (!wake_.wait_until(lock, client_.stop_token(), next, due)) continue;
    const Id id = queue_.extract(queue_.begin()).value().second;
    const Entry& entry = entries_.at(id);
    if (entry.owners.use_count() == 1 && !entry.asked) {
      entries_.erase(id);
    } else {
      walk(id, lock);
    }
  }
}

void OwnerCache::walk(const Id& id, std::unique_lock<std::mutex>& lock) {
  Entry& entry = entries_.at(id);  // only this thread erases
  const ownerref::WalkOptions options{.stop_at_kind = kinds_->stop_at};
  // If the walk fails, what we knew is better than the bare reference.
  std::vector<OwnerReference> owners = entry.owners ? *entry.owners : std::vector{entry.controller};
  bool whole = false;
  lock.unlock();
  try {
    const ownerref::Chain chain =
        ownerref::detail::walk_through_cache(client_, entry.controller, id.second, options);
    const bool refused = chain.ending() == ownerref::Ending::Refused;
    whole = chain.message().empty();
    if (!refused || chain.links().size() > owners.size()) {
      owners.clear();
      for (const ownerref::Link& link : chain.links()) {
        if (link.verified() || refused) owners.push_back(link.reference());
      }
    }
    if (refused && reported_.insert(chain.root().kind().name()).second) {
      log::warning("taking an unread owner for its workloads' root: " + chain.message());
    }
  } catch (const std::exception& error) {
    log::debug(error.what());
  }
  // No server checks a reference's words, and they end up in labels and Events.
  for (OwnerReference& owner : owners) {
    owner.kind = Kind(printable(owner.kind.api_version()), printable(owner.kind.name()));
    owner.name = printable(owner.name);
  }
  lock.lock();

  entry.asked = false;
  entry.retry = whole ? 0s : std::clamp<Duration>(entry.retry * 2, 4s, 2min);
  const Duration pause = whole ? 15min : entry.retry;
  queue_.emplace(Clock::now() + jitter_.between(pause / 2, pause), id);
  if (entry.owners && *entry.owners == owners) return;
  entry.owners = std::make_shared<const std::vector<OwnerReference>>(std::move(owners));
  entry.asked = true;  // its workloads are about to
  lock.unlock();
  changed_(id.first);
  lock.lock();
}

}  // namespace rootward::rollout::detail
