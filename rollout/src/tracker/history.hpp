// What a tracker remembers of one workload between verdicts: which revision is rolling out, since
// when, and whether it has completed. Pure: evidence and the time go in.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "judge/judge.hpp"
#include "model/rollout_data.hpp"

namespace rootward::rollout::detail {

// What one look at a workload showed, in the order that it happened.
struct Step {
  Judgement judgement{};
  std::optional<Ending> replaced{};  // the revision before this one
  bool started = false;
  std::optional<Ending> completed{};
};

class History {
 public:
  // For a workload that was created as we watched.
  static History begin(const Workload& workload, Time now);
  // For one that was there before: what the objects let us work out.
  static History infer(const Evidence& evidence, Time now, const Limits& limits);

  Step advance(const Evidence& evidence, Time now, const Limits& limits);

  // Moves what we timed ourselves along with a clock that was set, so that no time seems to pass.
  void shift(Duration step);

  const RevisionState& state() const { return state_; }

 private:
  // Counters that flap, as a crashing Pod makes them, are no progress: only new highs are.
  struct BestCounters {
    int updated = 0;
    int available = 0;
    Time reached{};
  };

  void start_revision(const Workload& workload, Time now);
  void track_counters(const Workload& workload, Time now);
  std::optional<Time> inherited_create_error_ends(const Workload& workload, Time now) const;
  Judgement judge_with_clocks(const Evidence& evidence, Time now, const Limits& limits);
  bool is_undone(const Evidence& evidence, const Judgement& judgement) const;
  bool controller_caught_up(const Evidence& evidence, const Judgement& judgement) const;
  void identify(const Evidence& evidence, const Judgement& judgement);
  void track_revision(const Workload& workload, const Judgement& judgement);
  void track_completion(Step& step, Time now);
  std::optional<Duration> age(Time now) const;

  RevisionState state_;
  std::int64_t generation_ = 0;
  Time generation_seen_{};
  std::optional<Time> observed_start_;  // of the verdict's clocks
  std::optional<Time> began_;           // of the revision, finer than RevisionState::started
  BestCounters best_;                   // since the last new revision, or rest
  Boxed<Ending> outgoing_;
  // What state_ and began_ were, while the new revision has no number.
  Boxed<std::pair<RevisionState, std::optional<Time>>> before_;
  Uid revision_;
  std::vector<std::uint64_t> earlier_revisions_;
  std::uint64_t last_good_ = 0;
  Stamp starting_;
  Stamp fault_began_;
  Stamp unfinished_;
  bool at_rest_ = false;
  // As of the last verdict.
  bool was_starting_ = false;
  bool was_faultless_ = false;
  bool was_unfinished_ = false;
  bool crashed_early_ = false;  // within minutes of completing
  bool wanted_pods_ = false;    // at some time in this rollout
  bool suspended_ = false;      // scaled to zero before it had completed
};

}  // namespace rootward::rollout::detail
