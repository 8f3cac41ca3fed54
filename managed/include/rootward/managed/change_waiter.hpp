// Waits between passes over the objects that we keep: until one of them changes, or it is time to
// look again. It watches one object of each kind, by name. One thread at a time.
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

class ChangeWaiter {
 public:
  ChangeWaiter(Client client, Duration recheck);

  void begin();  // a pass starts, and will see all that has changed so far
  // The pass left the object at this resourceVersion; empty if it is absent.
  void follow(const Kind& kind, const Key& key, std::string version);
  void forget(const Kind& kind);

  // `failed` asks for a retry with backoff. `other_news` is asked each second. Returns at once when
  // the client's token fires.
  void wait(bool failed, const std::function<bool()>& other_news = {});

 private:
  using Clock = std::chrono::steady_clock;

  struct Followed {
    Key key;
    std::string known;
    std::optional<std::string> heard;  // from the watch, since the last pass began
    std::optional<Watch> watch;
  };

  Duration pause(bool failed);
  bool await_change(Clock::time_point deadline);

  Client client_;
  Duration recheck_;
  rootward::detail::Backoff retries_;
  Clock::time_point next_turn_ = Clock::time_point::min();
  std::mutex mutex_;  // guards each `heard`
  std::condition_variable_any news_;
  std::map<Kind, Followed> followed_;
};

}  // namespace rootward::managed
