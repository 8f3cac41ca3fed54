// A Cluster's parts, in the order that they start.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "control_plane.hpp"
#include "node_stand_in.hpp"
#include "service_proxy.hpp"

namespace rootward::testing {

class Cluster::Impl {
 public:
  explicit Impl(const ClusterOptions& options);

  // Creates an object unless it is there.
  void ensure(const Json& object) const;
  void ensure_service_account(const Key& key) const;

  ControlPlane plane;
  const Client client;
  NodeStandIn nodes;
  std::optional<ServiceProxy> proxy;  // only where there are Pods to reach
  std::atomic<int> serial = 0;        // makes names unique

  std::mutex grants_mutex;
  std::multimap<std::string, Key> grants;  // from a user to the role and binding of each grant
};

}  // namespace rootward::testing
