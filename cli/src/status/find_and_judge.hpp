// Finding and judging the workloads that `rootward status` was asked about. Failures throw Error.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rootward/kube/client.hpp"
#include "rootward/kube/selector.hpp"
#include "rootward/rollout/assess.hpp"
#include "rootward/rollout/rollout.hpp"
#include "status/output/report.hpp"
#include "status/targets.hpp"

namespace rootward::cli {

struct Query {
  std::vector<Target> targets{};          // empty: every top-level workload
  std::vector<std::string> namespaces{};  // empty: all
  LabelSelector selector{};
  std::string stop_at_kind{};
  std::optional<Time> now{};  // empty: once the objects are read
  rollout::AssessOptions judging{};
  bool follow_latest = false;  // a watch is not pinned to the revisions that it started on
};

struct Survey {
  std::vector<rollout::Verdict> verdicts{};  // sorted by namespace, kind and name
  std::vector<std::string> unmatched{};      // what was asked for, and has no verdict
  std::vector<std::string> childless{};      // of those, the named owners
  std::vector<std::string> warnings{};
  std::set<Identity> through_owners{};  // the workloads that only an owner's name picked
};

using OwnerKinds = std::map<std::string, Resource>;  // of the owner targets, by spelling
using JudgeAbsent = std::function<rollout::Verdict(const Kind&, const Key&)>;

OwnerKinds owner_kinds(const Client& client, const Query& query);
// No more than the targets need, so that narrow rights are enough. Empty: all.
std::vector<Kind> kinds_needed(const Query& query);
std::set<std::string> scopes(const Query& query);  // its namespaces, or "" for all

Survey survey_files(const std::vector<std::string>& paths, const Query& query);
Survey survey_cluster(const Client& client, const Query& query);
// From a tracker that has the query's namespaces and selector.
Survey survey_rollouts(const std::vector<rollout::Rollout>& rollouts, const Query& query,
                       const OwnerKinds& owners, const JudgeAbsent& judge_absent);

}  // namespace rootward::cli
