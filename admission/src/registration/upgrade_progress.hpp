// How far an upgrade of our own workload has come, so that replicas of two versions can keep one
// registration. It needs only the right to `get` our Pod and its owners. One thread at a time.
#pragma once

#include <chrono>
#include <optional>

#include "rootward/kube/client.hpp"
#include "rootward/ownerref/chain.hpp"

namespace rootward::admission::detail {

class Upgrade {
 public:
  // `settle` is how long a Pod that has gone may still be sent requests.
  Upgrade(Client client, Duration settle) : client_(std::move(client)), settle_(settle) {}

  // Starts a sync. Nothing is read until it is asked for, and then once.
  void begin(std::optional<ownerref::Chain> chain);

  // These throw Error. The first three are false if our workload cannot be read, or is not a
  // Deployment, StatefulSet or DaemonSet.
  bool is_outdated() { return state().current == false; }  // our Pod has an old template
  bool has_other_versions();                               // old Pods run, or did a moment ago
  bool is_newer_than(const std::string& pod);  // ours is of the current revision, and `pod` is not
  std::string port_name(int port);             // as our Pod declares it; empty if it does not

  bool has_just_settled() const { return settles_at_ && Clock::now() >= *settles_at_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct State {
    std::optional<bool> current{};  // our Pod has the latest template; empty if unknown
    bool mixed = false;             // Pods of several revisions run
  };

  const State& state();
  State read() const;
  std::optional<Object> get(const Kind& kind, const std::string& name) const;

  const Client client_;
  const Duration settle_;
  std::optional<ownerref::Chain> chain_;
  std::optional<State> state_;
  bool was_mixed_ = false;
  std::optional<Clock::time_point> settles_at_;
};

}  // namespace rootward::admission::detail
