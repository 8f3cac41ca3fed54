#include "causes/reason_table.hpp"

#include <algorithm>
#include <array>

namespace rootward::rollout {
namespace {

struct ReasonRow {
  std::string_view name;
  Phase phase = Phase::Progressing;
  Cause cause = Cause::None;
};

// In the order of Reason.
constexpr auto kReasons = std::to_array<ReasonRow>({
    {"NotFound"},
    {"NotObserved"},
    {"CreateBlocked"},
    {"BlockedByOldPod"},
    {"Updating"},
    {"OldPodsTerminating"},
    {"Scaling"},
    {"PodsNotReady"},
    {"RolledOut", Phase::Complete},
    {"NoPodsWanted", Phase::Complete},
    {"InvalidImage", Phase::Failed, Cause::InvalidImage},
    {"ImagePullFailed", Phase::Failed, Cause::ImagePullFailed},
    {"BadContainerConfig", Phase::Failed, Cause::BadContainerConfig},
    {"CrashLooping", Phase::Failed, Cause::CrashLooping},
    {"CreateRejected", Phase::Failed, Cause::CreateRejected},
    {"ProgressDeadlineExceeded", Phase::TimedOut, Cause::Unknown},
    {"HardTimeout", Phase::TimedOut, Cause::Unknown},
    {"HealthCheckTimeout", Phase::TimedOut, Cause::Unknown},
    {"RolloutTimeout", Phase::TimedOut, Cause::Unknown},
    {"DeploymentPaused", Phase::Paused},
    {"PartitionReached", Phase::Paused},
    {"OnDelete", Phase::Manual},
    {"Deleting", Phase::Terminating},
    {"Stabilizing"},
    {"PodsRejected", Phase::Failed, Cause::PodsRejected},
    {"RolledBack", Phase::Failed, Cause::RolledBack},
    {"Superseded", Phase::Failed, Cause::Superseded},
    {"ScaledToZero", Phase::Failed, Cause::ScaledToZero},
    {"Deleted", Phase::Failed, Cause::Deleted},
    {"Running"},
    {"NotReady"},
    {"Retrying"},
    {"Exists", Phase::Complete},
    {"Ready", Phase::Complete},
    {"Succeeded", Phase::Complete},
    {"WaitingForConsumer", Phase::Complete},
    {"JobFailed", Phase::Failed, Cause::JobFailed},
    {"PodFailed", Phase::Failed, Cause::PodFailed},
    {"ReportedFailure", Phase::Failed, Cause::ReportedFailure},
    {"Suspended", Phase::Paused},
    {"NotUnderstood", Phase::Unknown},
});
static_assert(kReasons.size() == static_cast<std::size_t>(Reason::NotUnderstood) + 1);

const ReasonRow& reason_row(Reason reason) {
  return kReasons.at(static_cast<std::size_t>(reason));
}

}  // namespace

std::string_view to_string(Phase phase) {
  static constexpr std::array kNames{"progressing", "complete", "failed",      "timed_out",
                                     "paused",      "manual",   "terminating", "unknown"};
  static_assert(kNames.size() == static_cast<std::size_t>(Phase::Unknown) + 1);
  return kNames.at(static_cast<std::size_t>(phase));
}

std::string_view to_string(Reason reason) {
  return reason_row(reason).name;
}

std::string_view to_string(Cause cause) {
  static constexpr std::array kNames{"",
                                     "InvalidImage",
                                     "ImagePullFailed",
                                     "BadContainerConfig",
                                     "CrashLooping",
                                     "CreateRejected",
                                     "QuotaExceeded",
                                     "CreateRefused",
                                     "BlockedByOldPod",
                                     "Unschedulable",
                                     "StuckTerminating",
                                     "NotStarted",
                                     "NotReady",
                                     "NoPodsCreated",
                                     "Unknown",
                                     "SchedulingGated",
                                     "ReadinessGate",
                                     "NodeLost",
                                     "PodsRejected",
                                     "RolledBack",
                                     "Superseded",
                                     "ScaledToZero",
                                     "Deleted",
                                     "JobFailed",
                                     "PodFailed",
                                     "ReportedFailure"};
  static_assert(kNames.size() == static_cast<std::size_t>(Cause::ReportedFailure) + 1);
  return kNames.at(static_cast<std::size_t>(cause));
}

namespace detail {

Phase phase_of(Reason reason) {
  return reason_row(reason).phase;
}

int severity_of(Phase phase) {
  constexpr std::array kWorstFirst{Phase::Failed,      Phase::TimedOut, Phase::Terminating,
                                   Phase::Progressing, Phase::Unknown,  Phase::Manual,
                                   Phase::Paused,      Phase::Complete};
  return static_cast<int>(std::ranges::find(kWorstFirst, phase) - kWorstFirst.begin());
}

Cause cause_of(Reason reason) {
  return reason_row(reason).cause;
}

Reason failure_for(Cause cause) {
  const auto is_it = [cause](const ReasonRow& row) { return row.cause == cause; };
  return static_cast<Reason>(std::find_if(kReasons.begin(), kReasons.end(), is_it) -
                             kReasons.begin());
}

}  // namespace detail
}  // namespace rootward::rollout
