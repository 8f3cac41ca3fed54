#include "rootward/managed/change_waiter.hpp"

#include <algorithm>
#include <utility>

namespace rootward::managed {
namespace {

// After a burst of passes that changes have set off, the rest come this far apart: soon enough for
// a repair within five seconds, and no hot loop against something that keeps undoing our work.
// Without a working watch, we look this often.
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
  for (auto& [kind, followed] : followed_) followed.heard.reset();
}

void ChangeWaiter::follow(const Kind& kind, const Key& key, std::string version) {
  Followed& followed = followed_[kind];
  followed.known = std::move(version);
  if (followed.watch && followed.key == key) return;
  followed.watch.reset();
  followed.key = key;

  const auto hear = [this, &followed](std::string heard) {
    const std::lock_guard lock(mutex_);
    followed.heard = std::move(heard);
    news_.notify_all();
  };
  const auto listed = std::make_shared<bool>(false);
  WatchHandlers handlers{
      .list_started = [listed] { *listed = false; },
      .put =
          [hear, listed](const Item& item) {
            *listed = true;
            hear(item.resource_version());
          },
      .erase = [hear](const Item&) { hear(""); },
      .list_finished =
          [hear, listed] {
            if (!*listed) hear("");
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

Duration ChangeWaiter::pause(bool failed) {
  if (failed) return retries_.next();
  retries_.reset();
  const bool blind = std::any_of(followed_.begin(), followed_.end(), [](const auto& entry) {
    return !entry.second.watch || !entry.second.watch->status().current;
  });
  // Replicas that started together drift apart.
  const Duration usual = retries_.between(recheck_ * 9 / 10, recheck_);
  return blind ? std::min(usual, kPace) : usual;
}

bool ChangeWaiter::await_change(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  return news_.wait_until(lock, client_.stop_token(), deadline, [this] {
    return std::any_of(followed_.begin(), followed_.end(), [](const auto& entry) {
      return entry.second.heard && *entry.second.heard != entry.second.known;
    });
  });
}

void ChangeWaiter::wait(bool failed, const std::function<bool()>& other_news) {
  const Clock::time_point deadline = Clock::now() + pause(failed);
  while (!await_change(other_news ? std::min(deadline, Clock::now() + kPoll) : deadline)) {
    if (client_.stop_token().stop_requested() || Clock::now() >= deadline) return;
    if (other_news && other_news()) return;
  }
  const Clock::time_point now = Clock::now();
  next_turn_ = std::max(next_turn_ + kPace, now - (kBurst - 1) * kPace);
  next_turn_ = std::min(next_turn_, deadline);
  if (next_turn_ > now) {
    rootward::detail::sleep_for(std::chrono::ceil<Duration>(next_turn_ - now),
                                client_.stop_token());
  }
}

}  // namespace rootward::managed
