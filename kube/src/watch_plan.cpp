#include "watch_plan.hpp"

#include <utility>

namespace rootward::detail {

using namespace std::chrono_literals;

WatchPlan::WatchPlan(std::uint64_t seed) : backoff_(250ms, 15s, seed) {}

WatchPlan::Step WatchPlan::next(Instant now) {
  const Duration delay = std::exchange(delay_, 0s);
  // A watch from a version in the server's future, as after a restore of etcd, is silent and
  // misses changes. Only a list can show it.
  if (now >= relist_at_) version_.clear();
  if (version_.empty()) return {.delay = delay};
  return {Step::Action::Watch, delay, version_,
          std::chrono::ceil<std::chrono::seconds>(backoff_.between(5min, 10min))};
}

void WatchPlan::listed(std::string version, Instant now) {
  version_ = std::move(version);
  relist_at_ = now + backoff_.between(1h, 2h);
  if (version_.empty()) delay_ = backoff_.next();  // it cannot be watched, so this polls
}

void WatchPlan::opened(Instant now) {
  opened_at_ = now;
}

void WatchPlan::advanced(std::string version) {
  if (!version.empty()) version_ = std::move(version);
}

bool WatchPlan::close(Instant now) {
  const bool lasted = opened_at_ && now - *opened_at_ >= 5s;
  opened_at_.reset();
  if (lasted) backoff_.reset();
  return lasted;
}

void WatchPlan::ended(Instant now) {
  if (!close(now)) delay_ = backoff_.next();
}

void WatchPlan::failed(ErrorCode code, Instant now) {
  close(now);
  delay_ = backoff_.next();
  // These say nothing about our version. If it has grown too old, the server will say so.
  const bool resumable = code == ErrorCode::Unreachable || code == ErrorCode::Timeout ||
                         code == ErrorCode::Throttled || code == ErrorCode::Unauthorized;
  if (!resumable) version_.clear();
}

}  // namespace rootward::detail
