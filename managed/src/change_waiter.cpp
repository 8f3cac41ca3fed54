#include "rootward/managed/change_waiter.hpp"

#include <algorithm>
#include <utility>

namespace rootward::managed {
namespace {

// After a burst of syncs that changes triggered, the rest come this far apart. That repairs within
// five seconds, without a hot loop against a writer that keeps undoing our work. It is also how
// often we poll while a watch does not work.
constexpr Duration kPace = std::chrono::seconds(3);
constexpr int kBurst = 5;
constexpr Duration kFirstRetry = std::chrono::milliseconds(500);
constexpr Duration kPoll = std::chrono::seconds(1);

}  // namespace

ChangeWaiter::ChangeWaiter(Client client, Duration recheck)
    : client_(std::move(client)),
      recheck_(recheck),
      retries_(std::min(kFirstRetry, recheck), recheck) {}

void ChangeWaiter::begin() {
  const std::lock_guard lock(mutex_);
  for (auto& [kind, followed] : followed_) followed.watched.reset();
}

void ChangeWaiter::follow(const Kind& kind, const Key& key, std::string version) {
  Followed& followed = followed_[kind];
  followed.synced = std::move(version);
  if (followed.watch && followed.key == key) return;
  followed.watch.reset();
  followed.key = key;

  const auto record = [this, &followed](std::string watched) {
    const std::lock_guard lock(mutex_);
    followed.watched = std::move(watched);
    changed_.notify_all();
  };
  const auto listed = std::make_shared<bool>(false);
  WatchHandlers handlers{
      .list_started = [listed] { *listed = false; },
      .put =
          [record, listed](const Item& item) {
            *listed = true;
            record(item.resource_version());
          },
      .erase = [record](const Item&) { record(""); },
      .list_finished =
          [record, listed] {
            if (!*listed) record("");
          },
  };
  followed.watch.emplace(
      client_, kind, std::move(handlers),
      WatchOptions{
          .ns = key.ns, .field_selector = "metadata.name=" + key.name, .metadata_only = true});
}

void ChangeWaiter::forget(const Kind& kind) {
  followed_.erase(kind);
}

std::optional<Object> ChangeWaiter::get_and_follow(const Kind& kind, const Key& key) try {
  auto live = client_.get(kind, key);
  follow(kind, key, version_of(live));
  return live;
} catch (const Error& error) {
  if (is_refusal(error)) forget(kind);  // or its watch would log the same missing right
  throw;
}

Duration ChangeWaiter::pause(bool failed) {
  if (failed) return retries_.next();
  retries_.reset();
  const bool polling = std::ranges::any_of(followed_, [](const auto& entry) {
    return !entry.second.watch || !entry.second.watch->status().current;
  });
  // Replicas that started together drift apart.
  const Duration usual = retries_.between(recheck_ * 9 / 10, recheck_);
  return polling ? std::min(usual, kPace) : usual;
}

bool ChangeWaiter::await_change(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, client_.stop_token(), deadline, [this] {
    return std::ranges::any_of(followed_, [](const auto& entry) {
      return entry.second.watched && *entry.second.watched != entry.second.synced;
    });
  });
}

void ChangeWaiter::wait(bool failed, const std::function<bool()>& other_change) {
  const Clock::time_point deadline = Clock::now() + pause(failed);
  while (!await_change(other_change ? std::min(deadline, Clock::now() + kPoll) : deadline)) {
    if (client_.stop_token().stop_requested() || Clock::now() >= deadline) return;
    if (other_change && other_change()) return;
  }
  const Clock::time_point now = Clock::now();
  next_sync_ = std::max(next_sync_ + kPace, now - (kBurst - 1) * kPace);
  next_sync_ = std::min(next_sync_, deadline);
  if (next_sync_ > now) {
    rootward::detail::sleep_for(std::chrono::ceil<Duration>(next_sync_ - now),
                                client_.stop_token());
  }
}

}  // namespace rootward::managed
