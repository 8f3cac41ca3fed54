// A watch answers for what it started on. If that is replaced before it has completed, the watch
// has failed, however well its successor does. No I/O.
#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "rootward/rollout/rollout.hpp"
#include "status/owner_generation.hpp"
#include "status/query.hpp"

namespace rootward::cli {

// The revision of each workload, but for those under a named owner, which may roll several times.
class RevisionPins {
 public:
  void pin(const Survey& first_look);
  // Pins the newcomers of `survey`, and puts in the verdicts of the revisions that have given way.
  // `completed` are the rollouts that completed since the last call.
  void apply(const std::vector<rollout::Rollout>& completed,
             const std::vector<rollout::Rollout>& rollouts, Survey& survey);
  void keep_endings(Survey& survey) const;
  bool awaits_number() const;  // of a new revision, which takes only so long

 private:
  struct Pin {
    rollout::Verdict last;
    std::optional<rollout::Verdict> complete{};  // unless it has failed since
    std::optional<rollout::Rollout> rollout{};   // empty until the tracker has it
    std::optional<std::chrono::steady_clock::time_point> replaced{};
    std::string moved_on{};  // what happened to it once it was complete
    bool required = false;   // it must still be there when the watch ends
    bool had_pods = false;
    bool ended = false;  // `last` is final

    void see(const rollout::Verdict& verdict);
    void follow(const rollout::Rollout* current);
    void end(rollout::Reason reason, const std::string& what);
  };

  std::map<Identity, Pin> pins_;
};

// The spec of each named owner.
class OwnerPins {
 public:
  void update(const std::vector<Owner>& owners, const std::vector<rollout::Rollout>& rollouts);
  bool has_ended() const { return !endings_.empty(); }
  void apply(Survey& survey) const;

 private:
  struct Pin {
    Owner owner;
    bool had_workloads = false;
    bool done = false;
  };

  std::map<Identity, Pin> pins_;
  Verdicts endings_;
};

}  // namespace rootward::cli
