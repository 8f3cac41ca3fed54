#include "rootward/base/backoff.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>

namespace rootward::detail {

Backoff::Backoff(Duration first, Duration longest)
    : Backoff(first, longest, std::random_device()()) {}

Backoff::Backoff(Duration first, Duration longest, std::uint64_t seed)
    : first_(first), longest_(longest), ceiling_(first), random_(seed) {}

Duration Backoff::next() {
  const Duration wait = between(ceiling_ / 2, ceiling_);
  ceiling_ = std::min(ceiling_ * 2, longest_);
  return wait;
}

Duration Backoff::between(Duration low, Duration high) {
  // A linear congruential step: jitter needs no better, and it keeps <random> out of the header.
  random_ = random_ * 6364136223846793005U + 1442695040888963407U;
  return low + Duration(static_cast<Duration::rep>(random_ >> 24U) % ((high - low).count() + 1));
}

bool sleep_for(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace rootward::detail
