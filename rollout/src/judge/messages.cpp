#include "judge/messages.hpp"

#include <fmt/core.h>
#include <set>

#include "causes/describe.hpp"
#include "causes/reason_table.hpp"
#include "causes/symptom_table.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::rollout::detail {
namespace {

// A ReplicaSet replaces a rejected Pod at once, so there can be thousands.
constexpr std::size_t kMostRejectedNames = 20;

std::string tally(const Workload& workload) {
  if (workload.runs_once()) return workload.reading->message;
  return fmt::format("{} of {} updated, {} ready, {} available", workload.updated,
                     count_of(workload.wanted, "Pod"), workload.ready, workload.available);
}

std::string blocked(const Blocker& old) {
  return fmt::format("delete the old Pod {}{} and so blocks the update; {}", old.pod->name.view(),
                     old.failed ? ", which cannot run" : ", which is not Ready", describe_pod(old));
}

std::string obstacle(const Ruling& ruling, const Facts& facts, const Blockers& blockers) {
  switch (ruling.cause) {
    case Cause::QuotaExceeded:
    case Cause::CreateRefused:
      return describe_failed_create(facts);
    case Cause::BlockedByOldPod:
      return blocked(*ruling.culprits.front());
    case Cause::PodsRejected:
      return describe_rejections(blockers.rejections);
    case Cause::NoPodsCreated:
      return fmt::format("{}; Pods are not being created, and its Events say why",
                         tally(facts.workload));
    default:
      return ruling.culprits.empty() ? tally(facts.workload)
                                     : describe_pod(*ruling.culprits.front());
  }
}

std::string hard_timeout(const Ruling& ruling, const Kind& kind, bool annotated) {
  return fmt::format("{} of {} ran out",
                     annotated ? "the rootward.io/timeout annotation's limit"
                               : fmt::format("the {} hard timeout", kind.name()),
                     format_duration(ruling.limit));
}

std::string unobserved(const Workload& workload) {
  return workload.applied
             ? fmt::format("its controller has not seen generation {}", workload.generation)
             : "it has no status, so it was never applied";
}

std::string waiting(const Ruling& ruling, const Facts& facts, const Blockers& blockers) {
  const Workload& workload = facts.workload;
  std::string text = tally(workload);
  if (ruling.reason == Reason::Scaling) {
    text =
        fmt::format("scaling from {} to {}", workload.replicas, count_of(workload.wanted, "Pod"));
  } else if (ruling.reason == Reason::OldPodsTerminating) {
    text += fmt::format("; {} still terminating", count_of(facts.terminating_old, "old Pod"));
  } else if (facts.old_count() > 0) {
    text += fmt::format("; {} left", count_of(facts.old_count(), "old Pod"));
  } else if (workload.available < workload.ready && workload.min_ready_seconds > 0) {
    text += fmt::format("; each must stay Ready for {}",
                        format_duration(std::chrono::seconds(workload.min_ready_seconds)));
  }
  if (!blockers.rejections.pods.empty()) {
    return fmt::format("{}; {}", text, describe_rejections(blockers.rejections));
  }
  if (const Blocker* blocker = blocker_to_show(blockers)) {
    return fmt::format("{}; {}", text, describe_pod(*blocker));
  }
  if (!blockers.settling || (ruling.reason != Reason::Stabilizing && !workload.on_delete))
    return text;
  return fmt::format("{}; each must stay Ready for {}{}", text,
                     format_duration(blockers.stable_for),
                     blockers.limits.stable_for ? "" : ", since no probe checks it");
}

std::string headline(const Ruling& ruling, const Facts& facts, const Blockers& blockers) {
  const Workload& workload = facts.workload;
  if (phase_of(ruling.reason) == Phase::TimedOut) {
    const bool first_seen = workload.observed || facts.replica_set_not_created;
    return fmt::format("{}; {}", describe_expiry(ruling, workload),
                       first_seen ? obstacle(ruling, facts, blockers) : unobserved(workload));
  }
  switch (ruling.reason) {
    case Reason::Deleting:
      return "it is being deleted";
    case Reason::NotObserved:
      return unobserved(workload);
    case Reason::Succeeded:
    case Reason::Suspended:
      return tally(workload);
    case Reason::Running:
    case Reason::JobFailed:
    case Reason::PodFailed: {
      const Blocker* blocker = blocker_to_show(blockers);
      return tally(workload) + (blocker != nullptr ? "; " + describe_pod(*blocker) : "");
    }
    case Reason::RolledOut:
      return fmt::format("{} updated and available", count_of(workload.wanted, "Pod"));
    case Reason::NoPodsWanted:
      return std::string(facts.rules.no_pods_wanted);
    case Reason::CreateRejected:
    case Reason::CreateBlocked:
      return describe_failed_create(facts);
    case Reason::PodsRejected:
      return describe_rejections(blockers.rejections);
    case Reason::BlockedByOldPod:
      return blocked(*ruling.culprits.front());
    case Reason::DeploymentPaused:
      return fmt::format("{}; it is paused until `kubectl rollout resume`", tally(workload));
    case Reason::PartitionReached:
      return fmt::format("{}; partition {} holds the rest back: lower it to go on", tally(workload),
                         workload.partition);
    case Reason::OnDelete:
      return fmt::format(
          "{}; its strategy is OnDelete: delete the {} to go on", tally(workload),
          count_of(facts.pods_known ? std::ssize(facts.live_old) : facts.old_count(), "old Pod"));
    default:
      if (phase_of(ruling.reason) != Phase::Failed) return waiting(ruling, facts, blockers);
      return fmt::format("{} of {} cannot run; {}", ruling.culprits.size(),
                         count_of(facts.live_current, "updated Pod"),
                         describe_pod(*ruling.culprits.front()));
  }
}

}  // namespace

const Blocker* blocker_to_show(const Blockers& blockers) {
  return blockers.first([](const Blocker& one) { return !one.pod->terminating; });
}

std::string describe_expiry(const Ruling& ruling, const Workload& workload) {
  const std::string length = format_duration(ruling.limit);
  switch (ruling.reason) {
    case Reason::ProgressDeadlineExceeded:
      return fmt::format("the Deployment's progress deadline{} ran out",
                         ruling.limit == Duration() ? "" : " of " + length);
    case Reason::HealthCheckTimeout:
      return fmt::format("the health check timeout of {} ran out", length);
    case Reason::RolloutTimeout:
      return fmt::format("the rollout timeout of {} ran out", length);
    default:
      return hard_timeout(ruling, workload.kind(),
                          workload.annotated_limits && workload.annotated_limits->hard);
  }
}

std::string describe_failed_create(const Facts& facts) {
  const std::string why = facts.failed_create.value_or(FailedCreate()).message;
  return fmt::format("{} cannot be created{}{}",
                     facts.replica_set_not_created ? "its ReplicaSet" : "its Pods",
                     why.empty() ? "" : ": ", why);
}

std::string describe_rejections(const Rejections& rejections) {
  const Rejection& last = rejections.pods.back();
  return fmt::format("the kubelet {}{} its Pods: {}: {}",
                     rejections.failed ? "keeps " : "has been ", row_of(last.symptom).wording,
                     last.reason, last.message);
}

std::vector<std::string> names_of(const Rejections& rejections) {
  std::set<std::string_view> names;
  for (auto one = rejections.pods.rbegin();
       one != rejections.pods.rend() && names.size() < kMostRejectedNames; ++one) {
    names.insert(one->name);
  }
  return {names.begin(), names.end()};
}

std::string explain(const Ruling& ruling, const Facts& facts, const Blockers& blockers) {
  std::string text = headline(ruling, facts, blockers);
  std::vector<std::string> missing;
  if (!facts.revisions_known) missing.push_back(facts.rules.revisions->kind.name() + "s");
  if (!facts.pods_known) missing.emplace_back("Pods");
  if (!missing.empty() && facts.workload.applied) {
    text += fmt::format(" (judged without its {})", rootward::detail::join(missing, " and "));
  }
  if (facts.workload.annotated_limits) text += facts.workload.annotated_limits->warnings;
  return text;
}

std::string explain_absence(const Ruling& ruling, const Kind& kind) {
  std::string absence = fmt::format("there is no such {}", kind.name());
  if (ruling.reason == Reason::NotFound) return absence;
  return fmt::format("{}; {}", hard_timeout(ruling, kind, false), absence);
}

}  // namespace rootward::rollout::detail
