// Plays the scheduler and the kubelets: binds Pods, writes their status and Events, serves their
// logs and finishes their deletion. It changes nothing on the machine. Thread-safe.
#pragma once

#include <memory>
#include <optional>

#include "control_plane.hpp"
#include "pod_processes.hpp"

namespace rootward::testing {

class NodeStandIn {
 public:
  NodeStandIn(const Client& client, const ControlPlane& plane, const ClusterOptions& options);
  ~NodeStandIn();

  // Returns once the status of each Pod on the node has shown it.
  void reboot(const std::string& node, const RebootOptions& options);

  // As last seen. For a Pod with processes, they outlast the Pod.
  std::string address(const Key& pod) const;
  std::optional<Container> container(const Key& pod, std::string_view name) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rootward::testing
