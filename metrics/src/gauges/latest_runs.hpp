// Chooses the Jobs that get series, so that a CronJob has one set however often it runs.
// Thread-safe.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "rootward/rollout/detail/tracked_objects.hpp"

namespace rootward::metrics {

// A run of a CronJob is shown as that CronJob.
inline const Kind& shown_kind(const rollout::Rollout& rollout) {
  const OwnerReference* cron_job = rollout::detail::cron_job_of(rollout);
  return cron_job != nullptr ? cron_job->kind : rollout.kind();
}
inline const std::string& shown_name(const rollout::Rollout& rollout) {
  const OwnerReference* cron_job = rollout::detail::cron_job_of(rollout);
  return cron_job != nullptr ? cron_job->name : rollout.key().name;
}

class LatestRuns {
 public:
  void on_change(const rollout::Change& change);

  // Of those that would be shown under one kind and name, keeps the latest run.
  void fold(std::vector<rollout::Rollout>& rollouts) const;

 private:
  mutable std::mutex mutex_;
  // By the CronJob's uid. A history limit can delete a success and keep an earlier failure.
  mutable std::map<std::string, rollout::Rollout> last_ended_;
};

}  // namespace rootward::metrics
