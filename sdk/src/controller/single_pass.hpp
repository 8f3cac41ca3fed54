// Runs an operator's controllers on the caller's thread, with lists in place of watches. Plans and
// tests use it. One thread at a time.
#pragma once

#include "controller_set.hpp"
#include "settings.hpp"

namespace rootward {
class Operator;
}

namespace rootward::detail {

class SinglePass {
 public:
  // Throws Error (BadInput).
  SinglePass(std::vector<ControllerSpec> specs, Client client,
             const std::vector<std::string>& namespaces);

  // Lists every cached kind, again if it was called before. Returns the failures.
  std::vector<Error> fill_caches() { return controllers_->fill_caches(); }
  ControllerSet& controllers() { return *controllers_; }

  // Returns the delay that the reconciler or clean_up asked for, and throws what they throw.
  std::optional<Duration> reconcile(Controller& controller, const Key& key, const PassHooks& hooks,
                                    const rollout::Tracker* tracker = nullptr) const;

 private:
  const Client client_;
  const std::shared_ptr<ControllerSet> controllers_;
};

// The tracker that the operator would have, once it has judged every workload. Throws Error.
rollout::Tracker ready_tracker(const Client& client, const Settings& settings,
                               const std::vector<std::string>& namespaces);

// What rootward::testing needs of an Operator that never runs.
struct OperatorAccess {
  static void set_client(Operator& app, Client client);
  static Settings settings(const Operator& app);
};

}  // namespace rootward::detail
