#include "messages.hpp"

#include <algorithm>

#include "rootward/kube/detail/strings.hpp"

namespace rootward::rollout::detail {
namespace {

using rootward::detail::concat;

std::string count(std::size_t number, std::string_view noun) {
  return concat(number, ' ', noun, number == 1 ? "" : "s");
}

std::string after(std::string_view separator, std::string_view text) {
  return text.empty() ? "" : concat(separator, text);
}

std::string tally(const Workload& workload) {
  return concat(workload.updated, " of ", count(workload.wanted, "Pod"), " updated, ",
                workload.ready, " ready, ", workload.available, " available");
}

std::string describe(const ContainerTrouble& container) {
  const std::string who = concat(container.init ? "init container " : "container ", container.name);
  if (container.fault == Fault::None && container.exit_code) {
    return concat(who, container.state == ContainerState::Running ? " is not ready and" : "",
                  " has exited ", count(container.ended_runs, "time"), ", last with code ",
                  *container.exit_code,
                  container.exit_reason.empty() ? "" : concat(" (", container.exit_reason, ")"),
                  after(": ", container.start_error));
  }
  if (container.state == ContainerState::Running) {
    return who + (container.init ? " is still running" : " is running but not ready");
  }
  return concat(who, " is waiting", after(": ", container.reason), after(": ", container.message));
}

// Containers that merely wait their turn say the least.
const ContainerTrouble* most_telling(const PodTrouble& trouble) {
  const auto rank = [](const ContainerTrouble& container) {
    return container.fault != Fault::None ? 0 : container.exit_code ? 1 : 2;
  };
  const auto found = std::min_element(
      trouble.containers.begin(), trouble.containers.end(),
      [&](const ContainerTrouble& a, const ContainerTrouble& b) { return rank(a) < rank(b); });
  return found == trouble.containers.end() ? nullptr : &*found;
}

std::string describe(const Pod& pod, const ContainerTrouble* container = nullptr) {
  const std::string who = concat("Pod ", pod.name.view());
  if (pod.terminating) {
    return concat(who, " is terminating, due to be gone by ", format_time(pod.deletion.time()));
  }
  if (pod.trouble->unschedulable || !pod.trouble->scheduling_message.empty()) {
    return concat(who, " has no node", after(": ", pod.trouble->scheduling_message));
  }
  if (container == nullptr) container = most_telling(*pod.trouble);
  return container != nullptr ? concat(who, ": ", describe(*container)) : who + " is not Ready";
}

std::string refused(const Facts& facts) {
  return concat(facts.replica_set_refused ? "its ReplicaSet" : "its Pods", " cannot be created",
                after(": ", facts.refusal->message));
}

std::string blocked(const Finding& finding) {
  return concat("delete the old Pod ", finding.pod->name.view(),
                ", which cannot run and so blocks the update; ",
                describe(*finding.pod, finding.container));
}

std::string obstacle(const Finding& finding, const Facts& facts) {
  switch (finding.cause) {
    case Cause::QuotaExceeded:
    case Cause::CreateRefused:
      return refused(facts);
    case Cause::BlockedByOldPod:
      return blocked(finding);
    case Cause::NoPodsCreated:
      return concat(tally(facts.workload), "; Pods are not being created, and its Events say why");
    default:
      return finding.pod != nullptr ? describe(*finding.pod) : tally(facts.workload);
  }
}

std::string hard_timeout(const Finding& finding, Source source, bool annotated) {
  return concat(annotated ? "the rootward.io/timeout annotation's limit"
                          : concat("the ", kind_of(source).name(), " hard timeout"),
                " of ", format_duration(finding.limit), " ran out");
}

std::string clock(const Finding& finding, const Workload& workload) {
  const std::string length = format_duration(finding.limit);
  switch (finding.reason) {
    case Reason::ProgressDeadlineExceeded:
      return concat("the Deployment's progress deadline",
                    finding.limit == Duration() ? "" : " of " + length, " ran out");
    case Reason::HealthCheckTimeout:
      return concat("the health check timeout of ", length, " ran out");
    case Reason::RolloutTimeout:
      return concat("the rollout timeout of ", length, " ran out");
    default:
      return hard_timeout(finding, workload.source, workload.timeout != Duration());
  }
}

std::string unobserved(const Workload& workload) {
  return workload.applied ? concat("its controller has not seen generation ", workload.generation)
                          : "it has no status, so it was never applied";
}

std::string waiting(const Finding& finding, const Facts& facts) {
  const Workload& workload = facts.workload;
  std::string text = tally(workload);
  if (finding.reason == Reason::Scaling) {
    text = concat("scaling from ", workload.replicas, " to ", count(workload.wanted, "Pod"));
  } else if (finding.reason == Reason::OldPodsTerminating) {
    text += concat("; ", count(facts.terminating_old, "old Pod"), " still terminating");
  } else if (facts.old_count() > 0) {
    text += concat("; ", count(facts.old_count(), "old Pod"), " left");
  } else if (workload.available < workload.ready && workload.min_ready_seconds > 0) {
    text += concat("; each must stay Ready for ",
                   format_duration(std::chrono::seconds(workload.min_ready_seconds)));
  }
  const Pod* holdup = first_of(facts.holdups, [](const Pod& pod) { return !pod.terminating; });
  return holdup != nullptr ? concat(text, "; ", describe(*holdup)) : text;
}

std::string headline(const Finding& finding, const Facts& facts) {
  const Workload& workload = facts.workload;
  if (finding.phase == Phase::TimedOut) {
    const bool heard = workload.observed || facts.replica_set_refused;
    return concat(clock(finding, workload), "; ",
                  heard ? obstacle(finding, facts) : unobserved(workload));
  }
  switch (finding.reason) {
    case Reason::Deleting:
      return "it is being deleted";
    case Reason::NotObserved:
      return unobserved(workload);
    case Reason::RolledOut:
      return concat(count(workload.wanted, "Pod"), " updated and available");
    case Reason::NoPodsWanted:
      return "no Pods are wanted";
    case Reason::CreateRejected:
    case Reason::CreateBlocked:
      return refused(facts);
    case Reason::BlockedByOldPod:
      return blocked(finding);
    case Reason::DeploymentPaused:
      return concat(tally(workload), "; it is paused until `kubectl rollout resume`");
    case Reason::PartitionReached:
      return concat(tally(workload), "; partition ", workload.partition,
                    " holds the rest back: lower it to go on");
    case Reason::OnDelete:
      return concat(
          tally(workload), "; its strategy is OnDelete: delete the ",
          count(facts.pods_known ? finding.culprits.size() : facts.old_count(), "old Pod"),
          " to go on");
    default:
      if (finding.phase != Phase::Failed) return waiting(finding, facts);
      return concat(finding.culprits.size(), " of ", count(facts.live_current, "updated Pod"),
                    " cannot run; ", describe(*finding.pod, finding.container));
  }
}

}  // namespace

std::string explain(const Finding& finding, const Facts& facts) {
  std::string text = headline(finding, facts);
  std::vector<std::string> missing;
  if (!facts.revisions_known) missing.push_back(kind_of(*facts.traits.revisions).name() + "s");
  if (!facts.pods_known) missing.emplace_back("Pods");
  if (!missing.empty() && facts.workload.applied) {
    text += concat(" (judged without its ", rootward::detail::join(missing, " and "), ")");
  }
  if (facts.workload.bad_timeout) {
    text += concat(
        " (ignored rootward.io/timeout: ", rootward::detail::in_quotes(*facts.workload.bad_timeout),
        " is not a positive duration such as 90s or 10m)");
  }
  return text;
}

std::string explain_absence(const Finding& finding, Source source) {
  std::string absence = concat("there is no such ", kind_of(source).name());
  if (finding.phase != Phase::TimedOut) return absence;
  return concat(hard_timeout(finding, source, false), "; ", absence);
}

}  // namespace rootward::rollout::detail
