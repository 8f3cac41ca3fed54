// The threads of a client's shared watches. None starts until it has a task. Thread-safe.
#pragma once

#include <map>
#include <mutex>

#include "rootward/kube/kind.hpp"
#include "task_queue.hpp"

namespace rootward::detail {

class WatchThreads {
 public:
  // Reads open watches, and never waits for the server.
  TaskQueue& reader() { return reader_; }

  // Lists, and opens watches. Each kind has its own, so that one whose requests hang, as when its
  // conversion webhook is down, holds up no other.
  TaskQueue& requester(const Kind& kind) {
    const std::lock_guard lock(mutex_);
    return requesters_.try_emplace(kind, kRequestsAtOnce).first->second;
  }

 private:
  static constexpr std::size_t kRequestsAtOnce = 3;

  TaskQueue reader_{1};
  std::mutex mutex_;
  std::map<Kind, TaskQueue> requesters_;
};

}  // namespace rootward::detail
