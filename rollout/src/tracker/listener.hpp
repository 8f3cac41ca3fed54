// One subscriber of a tracker. One thread delivers, and any may end it.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "kinds/event.hpp"
#include "rootward/rollout/tracker.hpp"

namespace rootward::rollout::detail {

// An Event about a Pod of a rollout's current revision.
struct PodEvent {
  DecodedEvent event;
  Rollout rollout;
  Time pod_created;
};

class Listener {
 public:
  struct Handlers {
    std::function<void(const Change&)> change;
    std::function<void(const PodEvent&)> pod_event{};
  };

  explicit Listener(Handlers handlers) : handlers_(std::move(handlers)) {}

  void deliver(const Change& change);
  void deliver(const PodEvent& event);
  // No call starts after this. It waits for one under way, unless that is the caller.
  void end();
  bool ended() const;

 private:
  void call(const std::function<void()>& handler);

  const Handlers handlers_;
  mutable std::mutex mutex_;
  std::condition_variable idle_;
  std::thread::id calling_;
  bool ended_ = false;
};

}  // namespace rootward::rollout::detail
