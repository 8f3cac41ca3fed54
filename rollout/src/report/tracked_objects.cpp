#include "rootward/rollout/detail/tracked_objects.hpp"

#include <algorithm>

#include "model/private_access.hpp"
#include "rootward/rollout/kinds.hpp"

namespace rootward::rollout::detail {

bool has_revisions(const Rollout& rollout) {
  return std::ranges::count(workload_kinds(), rollout.kind()) > 0 ||
         judgement_of(rollout.verdict()).authors_words;
}

const OwnerReference* cron_job_of(const Rollout& rollout) {
  static const Kind kCronJob("batch/v1", "CronJob");
  if (rollout.owners().empty() || !rollout.owners().front().kind.same_as(kCronJob)) return nullptr;
  return rollout.kind().name() == "Job" && !has_revisions(rollout) ? &rollout.owners().front()
                                                                   : nullptr;
}

}  // namespace rootward::rollout::detail
