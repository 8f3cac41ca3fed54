// The latest copy of each Pod, and when each needs attention. No Pod is handed to two workers at
// once. Thread-safe.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "rootward/kube/kind.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::testing {

class PodQueue {
 public:
  struct Task {
    Key key;
    std::string pod;  // still encoded; empty once it is gone
  };

  void put(const Key& key, std::string_view pod);  // empty if it is gone
  // Pods that are not put between these two are gone.
  void start_list();
  void finish_list();
  void wake_all();

  // Waits for a Pod that is due. Empty once stopped. Answer each with done().
  std::optional<Task> take(const std::stop_token& stop);
  void done(const Key& key, Time again);  // Time::max(): not until it changes

 private:
  struct Slot {
    std::string pod;
    Time due = Time::max();
    bool busy = false;
    bool listed = true;
  };

  void schedule(const Key& key, Slot& slot, Time time);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<Key, Slot> slots_;
  std::set<std::pair<Time, Key>> agenda_;  // the slots that are due some time, and not busy
};

}  // namespace rootward::testing
