// One kind's caches, queue and workers. Its caches fill from the start; it works only between
// start() and join(), which belong to one thread. The rest is thread-safe.
#pragma once

#include <thread>

#include "pass.hpp"
#include "settings.hpp"
#include "work_queue.hpp"

namespace rootward::detail {

// Fills in the defaults. Throws Error (BadInput).
ControllerSpec checked(ControllerSpec spec, const std::vector<ControllerSpec>& others);

class Controller {
 public:
  Controller(ControllerSpec spec, const Client& client, const std::vector<std::string>& namespaces,
             std::shared_ptr<prometheus::Registry> registry);

  // `tools` must last until join(), which waits for their client's token.
  void start(const Tools& tools);
  void join();

  const Mirrors& mirrors() const { return mirrors_; }
  void update_gauges() { queue_.update_gauges(); }

 private:
  void work(const Tools& tools);
  void settle_failure(const Key& key, const std::stop_token& stop);
  std::optional<Duration> reconcile(const Tools& tools, const Key& key);

  const ControllerSpec spec_;
  const std::shared_ptr<prometheus::Registry> registry_;
  WorkQueue queue_;
  Mirrors mirrors_;
  rollout::Subscription verdicts_;
  std::vector<std::jthread> workers_;
};

}  // namespace rootward::detail
