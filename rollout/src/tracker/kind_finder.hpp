// Looks kinds up in discovery, on a thread of its own, until each is served. A custom resource's
// definition may be installed long after a tracker starts.
#pragma once

#include <functional>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "model/tracked_kind.hpp"
#include "rootward/kube/client.hpp"

namespace rootward::rollout::detail {

class KindFinder {
 public:
  using Wanted = std::variant<Kind, std::string>;  // the string is spelled as for kubectl

  struct Handlers {
    std::function<void(const Wanted&, TrackedKind)> found;
    std::function<void()> tried_all;  // after the first round
  };

  // The thread runs until all are found, or the client's token fires.
  KindFinder(Client client, std::vector<Wanted> wanted, Handlers handlers);

 private:
  std::jthread thread_;
};

}  // namespace rootward::rollout::detail
