// Notices when a Service's selector also picks the Pods of another workload. One thread at a time.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "rootward/kube/client.hpp"
#include "rootward/ownerref/chain.hpp"

namespace rootward::managed {

class SelectorOverlap {
 public:
  // Such as "Deployment/web and Pod/debug". Empty if there is none, or we may not list Pods. A
  // request that fails leaves the last answer.
  const std::string& other_workloads(const Client& client, const ownerref::Chain& ours,
                                     const Labels& selector);

 private:
  // Returns how many Pods it saw. Throws Error.
  int list_pods(const Client& client, const ownerref::Chain& ours);

  Labels selector_;
  std::chrono::steady_clock::time_point next_check_;
  std::map<std::string, std::string> workloads_;  // by the uid of a Pod's controller; empty if ours
  std::string answer_;
};

}  // namespace rootward::managed
