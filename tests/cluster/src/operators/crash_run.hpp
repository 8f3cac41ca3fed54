// One run of the crash check: an operator on new objects in a new namespace, killed at most once.
#pragma once

#include "plan/writes.hpp"
#include "rootward/rollout/tracker.hpp"
#include "rootward/testing/crash_check.hpp"

namespace rootward::testing {

// Writes are counted only if they change something.
struct CrashCut {
  int after_writes = 0;
  bool answer_lost = false;  // else the operator goes on until it is about to write again
};

// An object at the end of a run, without its namespace, uids and times.
struct FinalObject {
  Kind kind{};
  detail::Leaves leaves{};
  std::map<std::string, int> rewrites{};  // how often the operator replaced the value at a path
};

struct CrashRun {
  std::string cut{};  // in words; empty if the run never got there
  int writes = 0;
  std::string trouble{};                         // why it did not settle, or stay settled
  std::map<std::string, FinalObject> objects{};  // by "Secret/db"
  detail::SecretValues secrets{};
};

struct CrashScenario {
  const Cluster& cluster;
  const Registration& registration;
  const std::vector<Json>& objects;
  const CrashCheckOptions& options;
  const rollout::Tracker& tracker;  // of every namespace
};

CrashRun run_with_cut(const CrashScenario& scenario, std::optional<CrashCut> cut);

}  // namespace rootward::testing
