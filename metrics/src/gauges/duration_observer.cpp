#include "gauges/duration_observer.hpp"

#include "gauges/latest_runs.hpp"

namespace rootward::metrics {
namespace {

constexpr std::size_t kMostUndecided = 4096;  // a standby cannot tell which will be its own
constexpr auto kLongestGapBetweenLeaders = std::chrono::hours(1);

}  // namespace

DurationObserver::DurationObserver(const GaugeOptions& options, Observe observe)
    : term_(options.lease_term), observe_(std::move(observe)) {}

std::optional<DurationObserver::Finished> DurationObserver::finished_in(
    const rollout::Change& change) const {
  const rollout::Rollout& rollout = change.rollout();
  const auto now = std::chrono::steady_clock::now();
  if (const auto duration = change.duration()) {
    return Finished{now, shown_kind(rollout), change.outcome(), *duration, false};
  }
  if (!term_ || change.type() != rollout::Change::Type::Found) return std::nullopt;
  const auto started = rollout.started();
  const auto completed = rollout.completed();
  if (!started || !completed || *completed < *started || *completed > started_) return std::nullopt;

  // Only a Deployment records when it completed. For the others, a Pod that was replaced looks the
  // same, so the whole rollout must be later than the last leader.
  const Time certain = rollout.kind().name() == "Deployment" ? *completed : *started;
  const auto age = std::chrono::system_clock::now() - certain;
  if (age > kLongestGapBetweenLeaders) return std::nullopt;
  return Finished{now - age, shown_kind(rollout), rollout::Outcome::Complete,
                  std::chrono::floor<Duration>(*completed - *started), true};
}

void DurationObserver::on_change(const rollout::Change& change) {
  std::optional<Finished> ending = finished_in(change);
  if (!ending) return;
  if (!term_) return observe_(ending->kind, ending->outcome, ending->duration);
  catch_up();
  const std::lock_guard lock(mutex_);
  if (undecided_.size() == kMostUndecided) undecided_.pop_front();
  undecided_.push_back(std::move(*ending));
}

// A leader observes only what ended before its latest renewal. That instant is in the Lease, so its
// successor knows exactly where to go on.
void DurationObserver::catch_up() const {
  const std::optional<LeaseTerm> term = term_ ? term_() : std::nullopt;
  if (!term) return;
  const std::lock_guard lock(mutex_);
  std::erase_if(undecided_, [&](const Finished& ending) {
    if (ending.at > term->renewed) return false;
    const bool ours =
        term->previous_renewed ? ending.at > *term->previous_renewed : !ending.before_our_start;
    if (ours) observe_(ending.kind, ending.outcome, ending.duration);
    return true;
  });
}

}  // namespace rootward::metrics
