// One subscriber of a tracker. One thread delivers, and any may end it.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "rootward/rollout/tracker.hpp"

namespace rootward::rollout::detail {

class Listener {
 public:
  explicit Listener(std::function<void(const Change&)> call) : call_(std::move(call)) {}

  void deliver(const Change& change);
  // No call starts after this. It waits for one under way, unless that is the caller.
  void end();
  bool ended() const;

 private:
  const std::function<void(const Change&)> call_;
  mutable std::mutex mutex_;
  std::condition_variable idle_;
  std::thread::id calling_;
  bool ended_ = false;
};

}  // namespace rootward::rollout::detail
