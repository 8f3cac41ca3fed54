#include "gauges/latest_runs.hpp"

#include <tuple>

namespace rootward::metrics {
namespace {

// A run comes before its CronJob's own verdict, which never changes. Times are whole seconds, and
// the names of scheduled runs rise.
void keep_later(rollout::Rollout& kept, const rollout::Rollout& other) {
  const auto rank = [](const rollout::Rollout& one) {
    return std::tuple(rollout::detail::cron_job_of(one) != nullptr, one.started(),
                      std::string_view(one.key().name));
  };
  if (rank(other) > rank(kept)) kept = other;
}

}  // namespace

void LatestRuns::on_change(const rollout::Change& change) {
  const rollout::Rollout& run = change.rollout();
  const OwnerReference* cron_job = rollout::detail::cron_job_of(run);
  if (cron_job == nullptr || !run.verdict().ended()) return;
  const std::lock_guard lock(mutex_);
  rollout::Rollout& kept = last_ended_.try_emplace(cron_job->uid, run).first->second;
  // Deleting a failed run is how a person ends its alert.
  if (change.type() == rollout::Change::Type::Removed && kept.uid() == run.uid() &&
      run.verdict().phase() != rollout::Phase::Complete) {
    last_ended_.erase(cron_job->uid);
  } else {
    keep_later(kept, run);
  }
}

void LatestRuns::fold(std::vector<rollout::Rollout>& rollouts) const {
  std::map<std::pair<std::string, Key>, rollout::Rollout> shown;
  std::map<std::string, rollout::Rollout> still_needed;
  const std::lock_guard lock(mutex_);
  std::erase_if(rollouts, [&](const rollout::Rollout& one) {
    const std::string& kind = shown_kind(one).name();
    // A deleted Job or Pod stays for a moment, to tell how it ended, even beside its successor.
    if (kind != "CronJob" && kind != "Job" && kind != "Pod") return false;
    rollout::Rollout& kept =
        shown.try_emplace({kind, {one.key().ns, shown_name(one)}}, one).first->second;
    keep_later(kept, one);
    if (const OwnerReference* cron_job = rollout::detail::cron_job_of(one)) {
      if (auto ended = last_ended_.extract(cron_job->uid)) {
        keep_later(kept, ended.mapped());
        still_needed.insert(std::move(ended));
      }
    }
    return true;
  });
  last_ended_ = std::move(still_needed);
  for (auto& [name, one] : shown) rollouts.push_back(std::move(one));
}

}  // namespace rootward::metrics
