#include "watch_state_machine.hpp"

#include <utility>

namespace rootward::detail {

using namespace std::chrono_literals;

namespace {

constexpr Duration kLongestWait = 15s;
constexpr Duration kLongestUnchecked = 4min;

}  // namespace

bool is_earlier(std::string_view version, std::string_view than) {
  const auto is_number = [](std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
  };
  return is_number(version) && is_number(than) &&
         std::pair(version.size(), version) < std::pair(than.size(), than);
}

WatchStateMachine::WatchStateMachine(std::uint64_t seed) : backoff_(250ms, kLongestWait, seed) {}

WatchStateMachine::Step WatchStateMachine::next(Instant now) {
  const Duration delay = std::exchange(delay_, 0s);
  // Relist now and then, since the check misses a restored etcd that has passed our version again.
  if (now >= relist_at_) version_.clear();
  if (version_.empty()) return {.delay = delay};
  if (needs_check_) {
    check_at_ = now + kLongestUnchecked;
    return {Step::Action::Check, delay};
  }
  // Where nothing changes, there are no bookmarks either. The server should then end the watch
  // before we give up on it, which would cost a new connection.
  const Duration length = std::exchange(got_events_, false) ? backoff_.between(5min, 10min)
                                                            : backoff_.between(65s, 85s);
  length_ = std::chrono::ceil<std::chrono::seconds>(length);
  return {Step::Action::Watch, delay, version_, length_};
}

void WatchStateMachine::listed(std::string version, Instant now) {
  version_ = std::move(version);
  needs_check_ = false;
  check_at_ = now + kLongestUnchecked;
  relist_at_ = now + backoff_.between(1h, 2h);
  if (version_.empty()) delay_ = backoff_.next();  // it cannot be watched, so this polls
}

// A watch from a version in the server's future, as after a restore of etcd, is silent and misses
// changes.
void WatchStateMachine::checked(std::string_view newest_version) {
  needs_check_ = false;
  if (is_earlier(newest_version, version_)) version_.clear();
}

void WatchStateMachine::opened(Instant now) {
  opened_at_ = now;
}

void WatchStateMachine::advanced(std::string version) {
  got_events_ = true;
  if (!version.empty()) version_ = std::move(version);
}

bool WatchStateMachine::lasted(Instant now) const {
  return opened_at_ && now - *opened_at_ >= 5s;
}

bool WatchStateMachine::close(Instant now) {
  const bool healthy = lasted(now);
  opened_at_.reset();
  if (healthy) backoff_.reset();
  return healthy;
}

void WatchStateMachine::ended(Instant now) {
  const bool ran_out = opened_at_ && now - *opened_at_ >= length_ - 1s;
  if (!close(now)) {
    delay_ = backoff_.next();
  } else if (!got_events_) {
    // It may have been silent because our version is in the server's future. That is unlikely if it
    // ran its whole length, since API servers are stopped for a restore.
    needs_check_ = !ran_out || now >= check_at_;
  }
}

void WatchStateMachine::timed_out(Instant now) {
  ended(now);
  needs_check_ = true;
}

void WatchStateMachine::failed(ErrorCode code, Instant now) {
  close(now);
  needs_check_ = true;
  // A 429 gets here only once the client has retried in vain, or was asked to wait too long.
  delay_ = code == ErrorCode::Throttled ? backoff_.between(kLongestWait / 2, kLongestWait)
                                        : backoff_.next();
  // These say nothing about our version. If it has grown too old, the server will say so.
  const bool resumable = code == ErrorCode::Unreachable || code == ErrorCode::Timeout ||
                         code == ErrorCode::Throttled || code == ErrorCode::Unauthorized;
  if (!resumable) version_.clear();
}

}  // namespace rootward::detail
