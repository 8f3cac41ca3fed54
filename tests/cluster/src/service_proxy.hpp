// Plays kube-proxy for the Services that rootward keeps: listens on each one's cluster IP, which is
// a loopback address, and forwards each connection to the process of a ready endpoint. It dials
// only the stand-in's own loopback addresses, never a Pod IP. Thread-safe.
#pragma once

#include <memory>

#include "node_stand_in.hpp"

namespace rootward::testing {

class ServiceProxy {
 public:
  ServiceProxy(const Client& client, const NodeStandIn& nodes);
  ~ServiceProxy();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rootward::testing
