#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "gauges/duration_observer.hpp"
#include "gauges/latest_runs.hpp"
#include "gauges/workload_series.hpp"
#include "rootward/metrics/detail/gauges.hpp"
#include "rootward/rollout/kinds.hpp"

namespace rootward::metrics {
namespace {

using rollout::Outcome;
using rollout::Phase;
using rollout::Rollout;

constexpr std::array kPhases{Phase::Progressing, Phase::Complete, Phase::Failed,
                             Phase::TimedOut,    Phase::Paused,   Phase::Manual,
                             Phase::Terminating, Phase::Unknown};
constexpr std::array kOutcomes{Outcome::Complete, Outcome::Superseded, Outcome::RolledBack};

class RolloutGauges final : public Streamable {
 public:
  RolloutGauges(const rollout::Tracker& tracker, GaugeOptions options)
      : tracker_(tracker),
        other_kinds_(options.other_kinds),
        observer_(
            options,
            [this](const Kind& kind, Outcome outcome, Duration duration) {
              histogram(kind, outcome).Observe(std::chrono::duration<double>(duration).count());
            }),
        watches_(watch_gauges([this, others = std::move(options.other_watches)] {
          std::vector<WatchStatus> all = others ? others() : std::vector<WatchStatus>();
          for (WatchStatus& report : tracker_.watches()) all.push_back(std::move(report));
          return all;
        })),
        durations_(
            prometheus::BuildHistogram()
                .Name("rootward_rollout_duration_seconds")
                .Help("How long each revision took to complete, or lasted before it gave way.")
                .Register(registry_)) {
    subscription_ = tracker.subscribe([this](const rollout::Change& change) {
      observer_.on_change(change);
      if (other_kinds_) runs_.on_change(change);
    });
  }

  Families Collect() const override {
    const std::vector<Rollout> rollouts = shown_rollouts();
    Families families;
    add_workload_families(rollouts, families);
    add_summary_families(rollouts, families);
    return families;
  }

  http::BodyStream stream(Families& rest) const override {
    std::vector<Rollout> rollouts = shown_rollouts();
    add_summary_families(rollouts, rest);
    return stream_workload_series(std::move(rollouts));
  }

 private:
  std::vector<Rollout> shown_rollouts() const {
    std::vector<Rollout> rollouts = tracker_.rollouts();
    if (other_kinds_) runs_.fold(rollouts);
    return rollouts;
  }

  // Asked for anew at each scrape, since a kind's definition may be installed at any time.
  std::vector<Kind> shown_kinds() const {
    std::vector<Kind> kinds = tracker_.kinds();
    if (other_kinds_ && std::ranges::count(kinds, Kind("batch/v1", "Job")) > 0) {
      kinds.emplace_back("batch/v1", "CronJob");
    }
    return kinds;
  }

  prometheus::Histogram& histogram(const Kind& kind, Outcome outcome) const {
    return durations_.Add(
        {{"workload_kind", kind.name()}, {"outcome", std::string(to_string(outcome))}},
        prometheus::Histogram::BucketBoundaries{5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600,
                                                10800});
  }

  void add_summary_families(const std::vector<Rollout>& rollouts, Families& families) const {
    std::map<std::string_view, std::array<int, kPhases.size()>> counts;
    std::set<std::string_view> may_be_unknown;
    const std::vector<Kind> kinds = shown_kinds();
    for (const Kind& kind : kinds) {
      counts[kind.name()] = {};
      if (other_kinds_ && !rollout::is_judged_by_pods(kind)) may_be_unknown.insert(kind.name());
      // increase() misses the first observation of a series that it has not seen at zero.
      for (const Outcome outcome : kOutcomes) histogram(kind, outcome);
    }
    auto last = counts.begin();  // most workloads are of one kind
    for (const Rollout& rollout : rollouts) {
      const std::string& kind = shown_kind(rollout).name();
      if (last == counts.end() || last->first != kind) last = counts.try_emplace(kind).first;
      ++last->second.at(static_cast<std::size_t>(rollout.verdict().phase()));
    }
    auto& summary =
        add_family(families, "rootward_rollout_workloads", "Workloads of each kind in each phase.");
    for (const auto& [kind, phases] : counts) {
      for (const Phase phase : kPhases) {
        const int count = phases.at(static_cast<std::size_t>(phase));
        if (phase == Phase::Unknown && count == 0 && !may_be_unknown.contains(kind)) continue;
        add_sample(summary,
                   {{"workload_kind", std::string(kind)}, {"phase", std::string(to_string(phase))}},
                   count);
      }
    }
    observer_.catch_up();
    for (const Families& more : {registry_.Collect(), watches_->Collect()}) {
      families.insert(families.end(), more.begin(), more.end());
    }
  }

  const rollout::Tracker tracker_;
  const bool other_kinds_;
  LatestRuns runs_;
  DurationObserver observer_;
  const metrics::CollectablePtr watches_;
  prometheus::Registry registry_;
  prometheus::Family<prometheus::Histogram>& durations_;
  rollout::Subscription subscription_;
};

}  // namespace

CollectablePtr rollout_gauges(const rollout::Tracker& tracker, GaugeOptions options) {
  return std::make_shared<RolloutGauges>(tracker, std::move(options));
}

}  // namespace rootward::metrics
