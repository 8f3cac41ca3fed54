// A workload with fewer replicas than its autoscaler's minimum is about to get more.
#pragma once

#include <map>
#include <string>

#include "rootward/kube/client.hpp"
#include "status/query.hpp"

namespace rootward::cli {

struct Floor {
  std::string autoscaler;
  std::int64_t replicas = 0;
};

using Floors = std::map<Identity, Floor>;  // by workload

// Empty where autoscalers cannot be read; only a stop throws.
Floors autoscaler_floors(const Client& client, const Query& query);
// One for each workload that is below its floor. Pure.
Lines awaited_pods(const Floors& floors, const Verdicts& verdicts);

}  // namespace rootward::cli
