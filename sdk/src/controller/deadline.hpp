// A stop token that fires with an outer one, or after a time.
#pragma once

#include <atomic>
#include <thread>

#include "rootward/base/backoff.hpp"
#include "rootward/base/stop_scope.hpp"

namespace rootward::detail {

class Deadline {
 public:
  Deadline(const std::stop_token& outer, Duration timeout)
      : scope_(outer), timer_([this, timeout](const std::stop_token& cancelled) {
          if (!sleep_for(timeout, cancelled)) return;
          passed_ = true;
          scope_.request_stop();
        }) {}

  std::stop_token token() const { return scope_.get_token(); }
  bool passed() const { return passed_; }

 private:
  StopScope scope_;
  std::atomic<bool> passed_ = false;
  std::jthread timer_;
};

}  // namespace rootward::detail
