// All of an Operator's controllers, and the cache that they share, which fills from the start.
// Thread-safe, except where Controller says otherwise.
#pragma once

#include "controller.hpp"

namespace rootward::detail {

class ControllerSet {
 public:
  // Throws Error (BadInput).
  ControllerSet(std::vector<ControllerSpec> specs, const Client& client,
                const std::vector<std::string>& namespaces,
                std::shared_ptr<prometheus::Registry> registry,
                Filling filling = Filling::ByWatches);

  auto begin() { return controllers_.begin(); }
  auto end() { return controllers_.end(); }
  bool empty() const { return controllers_.empty(); }
  const SharedCache& cache() const { return cache_; }
  std::vector<Error> fill_caches() { return cache_.fill(); }
  const WriteHooks& write_hooks() const { return write_hooks_; }

 private:
  std::vector<ControllerSpec> specs_;
  const std::shared_ptr<prometheus::Registry> registry_;
  WriteHooks write_hooks_;
  std::deque<Controller> controllers_;
  SharedCache cache_;  // last, since its watches call the controllers
};

}  // namespace rootward::detail
