// Finding and judging, once, the workloads that `rootward status` was asked about. Failures throw
// Error.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rootward/kube/client.hpp"
#include "rootward/kube/selector.hpp"
#include "rootward/rollout/verdict.hpp"
#include "targets.hpp"

namespace rootward::cli {

struct Query {
  std::vector<Target> targets{};          // empty: every top-level workload
  std::vector<std::string> namespaces{};  // empty: all
  LabelSelector selector{};
  std::string stop_at_kind{};
  std::optional<Time> now{};  // empty: once the objects are read
};

struct Survey {
  std::vector<rollout::Verdict> verdicts{};  // sorted by namespace, kind and name
  std::vector<std::string> unmatched{};      // what was asked for, and has no verdict
  std::vector<std::string> warnings{};
};

Survey survey_files(const std::vector<std::string>& paths, const Query& query);
Survey survey_cluster(const Client& client, const Query& query);

}  // namespace rootward::cli
