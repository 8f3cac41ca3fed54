// What a tracker remembers of one workload between verdicts: which revision is rolling out, since
// when, and whether it has completed. Pure: evidence and the time go in.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "rootward/rollout/detail/judge.hpp"
#include "rootward/rollout/rollout.hpp"

namespace rootward::rollout::detail {

// The part of a history that others see.
struct Story {
  std::uint64_t template_digest = 0;
  std::int64_t revision = 0;
  Stamp started{};
  Stamp completed{};
  std::uint16_t sequence = 0;
  bool active = false;
  bool rollback = false;
  bool refused = false;     // its ReplicaSet is, so a successor may get the same number
  bool unnumbered = false;  // the template changed, and the controller has yet to answer
  bool relapsed = false;    // it failed soon after it had completed

  bool operator==(const Story&) const = default;
};

using Owners = std::shared_ptr<const std::vector<OwnerReference>>;

struct RolloutData {
  Uid uid;
  Verdict verdict;
  Owners owners;  // null if it has none
  Story story;
  Stamp last_progress;
  std::int64_t generation;
};

struct Ending {
  Outcome outcome = Outcome::Complete;
  std::optional<Duration> duration{};
};

// What one look at a workload showed, in the order that it happened.
struct Step {
  Judgement judgement{};
  std::optional<Ending> gave_way{};  // the revision before this one
  bool started = false;
  std::optional<Ending> completed{};
};

class History {
 public:
  // For a workload that was created as we watched.
  static History begin(const Workload& workload, Time now);
  // For one that was there before: what the objects let us work out.
  static History recall(const Evidence& evidence, Time now, const Limits& limits);

  Step advance(const Evidence& evidence, Time now, const Limits& limits);

  // Moves what we timed ourselves along with a clock that was set, so that no time seems to pass.
  void shift(Duration step);

  const Story& story() const { return story_; }

 private:
  // Counters that flap, as a crashing Pod makes them, are no progress: only new highs are.
  struct Highs {
    int updated = 0;
    int available = 0;
    Time reached{};
  };

  void start_revision(const Workload& workload, Time now);
  void note_counters(const Workload& workload, Time now);
  std::optional<Time> inherited_refusal_ends(const Workload& workload, Time now) const;
  Judgement judge_with_clocks(const Evidence& evidence, Time now, const Limits& limits);
  bool is_undone(const Evidence& evidence, const Judgement& judgement) const;
  bool controller_caught_up(const Evidence& evidence, const Judgement& judgement) const;
  void identify(const Evidence& evidence, const Judgement& judgement);
  void note_revision(const Workload& workload, const Judgement& judgement);
  void note_completion(Step& step, Time now);
  std::optional<Duration> age(Time now) const;

  Story story_;
  std::int64_t generation_ = 0;
  Time generation_seen_{};
  std::optional<Time> observed_start_;  // of the verdict's clocks
  std::optional<Time> began_;           // of the revision, finer than Story::started
  Highs highs_;                         // since the last new revision, or rest
  Boxed<Ending> giving_way_;
  Boxed<std::pair<Story, std::optional<Time>>> before_;  // story_ and began_, while unnumbered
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
