// Checks on the local cluster that an operator survives being killed at any of its writes.
#pragma once

#include "rootward/testing/cluster.hpp"
#include "rootward/testing/unit.hpp"

namespace rootward::testing {

// Each function is given the namespace of one run.
struct CrashCheckOptions {
  OperatorOptions options{};  // of the Operator; only its name matters
  // Edits or deletions. Each is made once the operator has settled after the one before.
  std::vector<std::function<void(const Client&, const std::string& ns)>> then{};
  // State outside the cluster, which is compared as an object is.
  std::function<Json(const std::string& ns)> outside{};
  // For an operator that waits for more than workloads and Jobs: whether it has got there.
  std::function<bool(const Client&, const std::string& ns)> done{};
  std::vector<std::string> ignore{};  // paths not to compare, such as "status.attempts"
  int runs_at_once = 1;               // more needs runs that share nothing but the cluster
  Duration timeout = std::chrono::seconds(60);  // for a run to settle
};

struct CrashReport {
  int cuts = 0;                         // how many were tried
  std::vector<std::string> problems{};  // each names the cut and the difference

  bool passed() const { return problems.empty(); }
  std::string text() const;  // empty if it passed
};

// Runs the operator's controllers on `objects` undisturbed, and then again for each cut, always in
// a new namespace. It calls `registration` for each start of the operator. The kinds must be
// installed. Throws Error if the check itself cannot run.
[[nodiscard]] CrashReport check_crash_safety(const Cluster& cluster,
                                             const Registration& registration,
                                             const std::vector<Json>& objects,
                                             const CrashCheckOptions& options = {});

}  // namespace rootward::testing
