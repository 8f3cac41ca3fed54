// What `rootward status` was asked, and what it found. Values.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rootward/kube/selector.hpp"
#include "rootward/rollout/assess.hpp"
#include "rootward/rollout/status_rule.hpp"
#include "status/output/report.hpp"
#include "status/targets.hpp"

namespace rootward::cli {

struct Query {
  std::vector<Target> targets{};          // empty: all that the namespaces and the selector hold
  std::vector<std::string> namespaces{};  // empty: all
  LabelSelector selector{};
  std::string stop_at_kind{};
  std::optional<Time> now{};  // empty: once the objects are read
  rollout::AssessOptions judging{};
  bool follow_latest = false;  // a watch is not pinned to the revisions that it started on
  std::vector<Target> skips{};
  std::vector<rollout::StatusRule> rules{};
  bool saved = false;               // it is about files, and no cluster
  std::vector<Kind> scope_kinds{};  // with no target: those to judge besides the workloads

  // Its namespaces, or "" for all.
  std::set<std::string> scopes() const {
    if (namespaces.empty()) return {""};
    return {namespaces.begin(), namespaces.end()};
  }
};

// An object that has a verdict of its own, whether or not it was asked about.
struct Judged {
  rollout::Verdict verdict;
  std::string uid{};
  std::vector<OwnerReference> owners{};  // nearest first, and as far up as the query looks
  std::string owners_cut_short{};        // why there may be more
  std::optional<Time> created{};
  std::optional<Time> started{};  // of a workload's latest rollout
  bool top_level = true;
  bool selected = true;
};

struct Survey {
  Verdicts verdicts{};  // sorted by namespace, kind and name
  Lines unmatched{};    // what was asked for, and has no verdict
  Lines warnings{};
  std::set<Identity> through_owners{};  // the workloads that only an owner's name picked
  std::set<Identity> required{};        // the workloads that were named, and are no hooks
  // When the newest owner was created that has neither a status nor a workload so far.
  std::optional<Time> newest_bare_owner{};
};

}  // namespace rootward::cli
