// Exponential backoff with jitter, and a sleep that can be stopped. One thread at a time.
#pragma once

#include <cstdint>
#include <stop_token>

#include "rootward/base/time.hpp"

namespace rootward::detail {

class Backoff {
 public:
  Backoff(Duration first, Duration longest);
  Backoff(Duration first, Duration longest, std::uint64_t seed);

  // Between half and all of a ceiling that doubles with each call.
  Duration next();
  void reset() { ceiling_ = first_; }
  Duration between(Duration low, Duration high);  // a random duration

 private:
  Duration first_;
  Duration longest_;
  Duration ceiling_;
  std::uint64_t random_;
};

// False if stopped first.
bool sleep_for(Duration duration, const std::stop_token& stop);

}  // namespace rootward::detail
