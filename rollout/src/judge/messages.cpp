#include "judge/messages.hpp"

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

std::string describe_pod(const Pod& pod, const ContainerTrouble* container = nullptr) {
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

std::string blocked(const Ruling& ruling) {
  return concat("delete the old Pod ", ruling.pod->name.view(),
                ", which cannot run and so blocks the update; ",
                describe_pod(*ruling.pod, ruling.container));
}

std::string obstacle(const Ruling& ruling, const Facts& facts) {
  switch (ruling.cause) {
    case Cause::QuotaExceeded:
    case Cause::CreateRefused:
      return describe_refusal(facts);
    case Cause::BlockedByOldPod:
      return blocked(ruling);
    case Cause::NoPodsCreated:
      return concat(tally(facts.workload), "; Pods are not being created, and its Events say why");
    default:
      return ruling.pod != nullptr ? describe_pod(*ruling.pod) : tally(facts.workload);
  }
}

std::string hard_timeout(const Ruling& ruling, Source source, bool annotated) {
  return concat(annotated ? "the rootward.io/timeout annotation's limit"
                          : concat("the ", kind_of(source).name(), " hard timeout"),
                " of ", format_duration(ruling.limit), " ran out");
}

std::string clock(const Ruling& ruling, const Workload& workload) {
  const std::string length = format_duration(ruling.limit);
  switch (ruling.reason) {
    case Reason::ProgressDeadlineExceeded:
      return concat("the Deployment's progress deadline",
                    ruling.limit == Duration() ? "" : " of " + length, " ran out");
    case Reason::HealthCheckTimeout:
      return concat("the health check timeout of ", length, " ran out");
    case Reason::RolloutTimeout:
      return concat("the rollout timeout of ", length, " ran out");
    default:
      return hard_timeout(ruling, workload.source,
                          workload.own_limits && workload.own_limits->hard);
  }
}

std::string unobserved(const Workload& workload) {
  return workload.applied ? concat("its controller has not seen generation ", workload.generation)
                          : "it has no status, so it was never applied";
}

std::string waiting(const Ruling& ruling, const Facts& facts) {
  const Workload& workload = facts.workload;
  std::string text = tally(workload);
  if (ruling.reason == Reason::Scaling) {
    text = concat("scaling from ", workload.replicas, " to ", count(workload.wanted, "Pod"));
  } else if (ruling.reason == Reason::OldPodsTerminating) {
    text += concat("; ", count(facts.terminating_old, "old Pod"), " still terminating");
  } else if (facts.old_count() > 0) {
    text += concat("; ", count(facts.old_count(), "old Pod"), " left");
  } else if (workload.available < workload.ready && workload.min_ready_seconds > 0) {
    text += concat("; each must stay Ready for ",
                   format_duration(std::chrono::seconds(workload.min_ready_seconds)));
  }
  const Pod* holdup = first_of(facts.holdups, [](const Pod& pod) { return !pod.terminating; });
  return holdup != nullptr ? concat(text, "; ", describe_pod(*holdup)) : text;
}

std::string headline(const Ruling& ruling, const Facts& facts) {
  const Workload& workload = facts.workload;
  if (ruling.phase == Phase::TimedOut) {
    const bool heard = workload.observed || facts.replica_set_refused;
    return concat(clock(ruling, workload), "; ",
                  heard ? obstacle(ruling, facts) : unobserved(workload));
  }
  switch (ruling.reason) {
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
      return describe_refusal(facts);
    case Reason::BlockedByOldPod:
      return blocked(ruling);
    case Reason::DeploymentPaused:
      return concat(tally(workload), "; it is paused until `kubectl rollout resume`");
    case Reason::PartitionReached:
      return concat(tally(workload), "; partition ", workload.partition,
                    " holds the rest back: lower it to go on");
    case Reason::OnDelete:
      return concat(tally(workload), "; its strategy is OnDelete: delete the ",
                    count(facts.pods_known ? ruling.culprits.size() : facts.old_count(), "old Pod"),
                    " to go on");
    default:
      if (ruling.phase != Phase::Failed) return waiting(ruling, facts);
      return concat(ruling.culprits.size(), " of ", count(facts.live_current, "updated Pod"),
                    " cannot run; ", describe_pod(*ruling.pod, ruling.container));
  }
}

}  // namespace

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

const ContainerTrouble* most_telling(const PodTrouble& trouble) {
  const auto rank = [](const ContainerTrouble& container) {
    return container.fault != Fault::None ? 0 : container.exit_code ? 1 : 2;
  };
  const auto found = std::min_element(
      trouble.containers.begin(), trouble.containers.end(),
      [&](const ContainerTrouble& a, const ContainerTrouble& b) { return rank(a) < rank(b); });
  return found == trouble.containers.end() ? nullptr : &*found;
}

std::string describe_refusal(const Facts& facts) {
  return concat(facts.replica_set_refused ? "its ReplicaSet" : "its Pods", " cannot be created",
                after(": ", facts.refusal->message));
}

std::string explain(const Ruling& ruling, const Facts& facts) {
  std::string text = headline(ruling, facts);
  std::vector<std::string> missing;
  if (!facts.revisions_known) missing.push_back(kind_of(*facts.traits.revisions).name() + "s");
  if (!facts.pods_known) missing.emplace_back("Pods");
  if (!missing.empty() && facts.workload.applied) {
    text += concat(" (judged without its ", rootward::detail::join(missing, " and "), ")");
  }
  if (facts.workload.own_limits) text += facts.workload.own_limits->complaints;
  return text;
}

std::string explain_absence(const Ruling& ruling, Source source) {
  std::string absence = concat("there is no such ", kind_of(source).name());
  if (ruling.phase != Phase::TimedOut) return absence;
  return concat(hard_timeout(ruling, source, false), "; ", absence);
}

}  // namespace rootward::rollout::detail
