// Waits between syncs, until a managed object changes or it is time to check again. It watches one
// object of each kind, by name. One thread at a time.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "rootward/base/backoff.hpp"
#include "rootward/kube/watch.hpp"

namespace rootward::managed {

inline std::string version_of(const std::optional<Object>& object) {
  return object ? object->resource_version() : "";
}

class ChangeWaiter {
 public:
  ChangeWaiter(Client client, Duration recheck);

  void begin();  // a sync starts, and will see all that has changed so far
  // The sync left the object at this resourceVersion; empty if it is absent.
  void follow(const Kind& kind, const Key& key, std::string version);
  void forget(const Kind& kind);
  std::optional<Object> get_and_follow(const Kind& kind, const Key& key);  // throws Error

  // `failed` asks for a retry with backoff. `other_change` is polled each second. Returns at once
  // when the client's token fires.
  void wait(bool failed, const std::function<bool()>& other_change = {});

 private:
  using Clock = std::chrono::steady_clock;

  struct Followed {
    Key key;
    std::string synced;
    std::optional<std::string> watched;  // from the watch, since the last sync began
    std::optional<Watch> watch;
  };

  Duration pause(bool failed);
  bool await_change(Clock::time_point deadline);

  Client client_;
  Duration recheck_;
  rootward::detail::Backoff retries_;
  Clock::time_point next_sync_ = Clock::time_point::min();
  std::mutex mutex_;  // guards each `watched`
  std::condition_variable_any changed_;
  std::map<Kind, Followed> followed_;
};

}  // namespace rootward::managed
