// A Job runs Pods until enough have succeeded. Its controller applies the backoff limit and the
// failure policies, so its conditions have the last word. It never gives up on a Pod that cannot
// start, so those are judged as a workload's are.
#include <fmt/core.h>

#include "judge/judge.hpp"
#include "kinds/decode/object_kind.hpp"
#include "kinds/decode/workload_record.hpp"
#include "rootward/base/wording.hpp"

namespace rootward::rollout::detail {
namespace {

struct JobRecord {
  Metadata meta;
  std::int64_t parallelism = 1;
  std::optional<std::int64_t> completions;
  bool suspend = false;
  std::vector<Condition> conditions;
  std::int64_t active = 0;
  std::int64_t succeeded = 0;
  std::int64_t failed = 0;
  std::string failed_indexes;
};

constexpr std::array kJobSpec{
    integer<&JobRecord::parallelism>("parallelism", 1),
    integer<&JobRecord::completions>("completions", 2),
    flag<&JobRecord::suspend>("suspend", 10),
};
constexpr auto kJobCondition = condition_fields(4, 5);
constexpr std::array kJobStatus{
    each<&JobRecord::conditions>("conditions", 1, kJobCondition),
    integer<&JobRecord::active>("active", 4),
    integer<&JobRecord::succeeded>("succeeded", 5),
    integer<&JobRecord::failed>("failed", 6),
    text<&JobRecord::failed_indexes>("failedIndexes", 10),
};
constexpr std::array kJob{child<&JobRecord::meta>("metadata", 1, kMetadata),
                          group("spec", 2, kJobSpec), group("status", 3, kJobStatus)};

const Condition* true_condition(const JobRecord& job, std::string_view type) {
  const Condition* found = find_condition(job.conditions, type);
  return found != nullptr && found->status == "True" ? found : nullptr;
}

std::string job_tally(const JobRecord& job) {
  std::string text =
      fmt::format("{} of {} succeeded", job.succeeded,
                  rootward::detail::count_of(job.completions.value_or(job.parallelism), "Pod"));
  if (job.active > 0) text += fmt::format(", {} active", job.active);
  if (job.failed > 0) text += fmt::format(", {} failed", job.failed);
  if (!job.failed_indexes.empty()) text += "; failed indexes: " + truncated(job.failed_indexes, 64);
  return text;
}

std::string_view advice_for_job(std::string_view reason) {
  if (reason == "DeadlineExceeded") {
    return "Raise its activeDeadlineSeconds, or find what kept its Pods. Then create it again";
  }
  return "Fix what made its Pods fail. A Job does not run twice, so then create it again";
}

Reading read_job(const JobRecord& job) {
  // FailureTarget comes first, while the remaining Pods are being stopped.
  for (const char* type : {"Failed", "FailureTarget"}) {
    const Condition* failure = true_condition(job, type);
    if (failure == nullptr) continue;
    return {
        .reason = Reason::JobFailed,
        .message = fmt::format("{}: {} ({})", failure->reason, failure->message, job_tally(job)),
        .advice = std::string(advice_for_job(failure->reason)),
        .ended = Stamp(failure->changed)};
  }
  if (const Condition* complete = true_condition(job, "Complete")) {
    return {
        .reason = Reason::Succeeded, .message = job_tally(job), .ended = Stamp(complete->changed)};
  }
  if (job.suspend || job.parallelism == 0) {
    return {
        .reason = Reason::Suspended,
        .message = job_tally(job) + (job.suspend ? "; it is suspended until spec.suspend is false"
                                                 : "; its parallelism is 0")};
  }
  return {.reason = Reason::Running, .message = job_tally(job)};
}

Projection project_job(const TrackedKind& type, const Item& item, const ReadOptions& options) {
  JobRecord job;
  decode(item, kJob, job);
  const int goal = counter(job.completions.value_or(job.parallelism));
  const int succeeded = counter(job.succeeded);
  Reading reading = read_job(job);
  reading.runs_once = true;
  reading.replicas = {goal, counter(succeeded + std::int64_t{counter(job.active)}), succeeded,
                      succeeded};

  Workload workload = workload_with(std::move(reading), type, item, options.keeps_labels);
  workload.applied = workload.observed =
      !job.meta.uid.empty() || workload.created || !job.conditions.empty() || job.active > 0;
  workload.wanted = std::min(counter(job.parallelism), std::max(goal - succeeded, 0));
  workload.replicas = workload.updated = counter(job.active);
  return projection_of(std::move(workload));
}

}  // namespace

const TrackedKind& job_kind() {
  static const TrackedKind kind{
      .kind = {"batch/v1", "Job"},
      .resource = "jobs",
      .protobuf = true,
      .project = project_job,
      .judge = judge_by_pods,
      .rules = RolloutRules{.hard_timeout = &Limits::job_timeout,
                            .pods_have_identity = true,
                            .failed_creates_in_events = true,
                            .scalable = false},
  };
  return kind;
}

}  // namespace rootward::rollout::detail
