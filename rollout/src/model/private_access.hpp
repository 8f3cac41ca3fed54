// How rootward makes the public value types, and reads what they do not show.
#pragma once

#include <memory>
#include <utility>

#include "judge/judge.hpp"
#include "model/rollout_data.hpp"
#include "rootward/rollout/diagnosis.hpp"
#include "rootward/rollout/tracker.hpp"

namespace rootward::rollout {

struct Verdict::Data {
  Kind kind;
  detail::Judgement judgement;
};

namespace detail {

struct Access {
  static Verdict verdict(Kind kind, Key key, std::int64_t revision, Judgement judgement) {
    return {std::move(key), revision,
            std::make_shared<const Verdict::Data>(
                Verdict::Data{std::move(kind), std::move(judgement)})};
  }
  // The same of another workload, at the cost of its key alone.
  static Verdict verdict_like(const Verdict& other, Key key, std::int64_t revision) {
    return {std::move(key), revision, other.data_};
  }
  static Rollout rollout(RolloutData data) {
    return Rollout(std::make_shared<const RolloutData>(std::move(data)));
  }
  static Change change(Change::Type type, Rollout rollout, const Ending& ending = {}) {
    return {type, std::move(rollout), ending.outcome, ending.duration};
  }
  static Finding finding(FindingData data) {
    return Finding(std::make_shared<const FindingData>(std::move(data)));
  }

  static const Verdict::Data& of(const Verdict& verdict) { return *verdict.data_; }
  static const RolloutData& of(const Rollout& rollout) { return *rollout.data_; }

  using TrackerImpl = Tracker::Impl;
  static Tracker tracker(std::shared_ptr<TrackerImpl> impl) { return Tracker(std::move(impl)); }
  static TrackerImpl& of(const Tracker& tracker) { return *tracker.impl_; }
};

inline const Judgement& judgement_of(const Verdict& verdict) {
  return Access::of(verdict).judgement;
}

inline const RolloutData& data_of(const Rollout& rollout) {
  return Access::of(rollout);
}

}  // namespace detail
}  // namespace rootward::rollout
