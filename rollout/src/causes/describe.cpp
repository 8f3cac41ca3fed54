#include "causes/describe.hpp"

#include <fmt/core.h>
#include "causes/signs.hpp"

namespace rootward::rollout::detail {
namespace {

std::string after(std::string_view separator, std::string_view text) {
  return text.empty() ? "" : fmt::format("{}{}", separator, text);
}

std::string describe_exits(const ContainerTrouble& container, const Run& run, Sign sign) {
  const bool running = container.state == ContainerState::Running;
  return fmt::format("{} has exited {}, last with code {}{}{}{}",
                     container.ready ? " is running again and"
                     : running       ? " is not ready and"
                                     : "",
                     count_of(container.ended_runs, "time"), run.exit_code,
                     run.reason.empty() ? "" : fmt::format(" ({})", run.reason),
                     sign == Sign::LivenessKill    ? ", killed by its liveness probe"
                     : sign == Sign::StartupKill   ? ", killed by its startup probe"
                     : sign == Sign::PostStartHook ? ", after its postStart hook failed"
                                                   : "",
                     after(": ", run.start_error));
}

std::string describe_container(const Symptom& symptom, const ContainerTrouble& container) {
  const std::string who =
      fmt::format("{}{}", container.init ? "init container " : "container ", container.name);
  if (symptom.sign == Sign::Starting) {
    return fmt::format("{} is starting, and its startup probe allows {}", who,
                       format_duration(container.startup_budget));
  }
  if (!cannot_start(symptom.sign) && container.last_run) {
    return who + describe_exits(container, *container.last_run, symptom.sign);
  }
  if (container.state == ContainerState::Running) {
    return who +
           (symptom.sign == Sign::InitRunning ? " is still running" : " is running but not ready");
  }
  if (container.state == ContainerState::Terminated) {
    return who + " stopped with its node, and has yet to start again";
  }
  return fmt::format("{} is waiting{}{}", who, after(": ", container.reason),
                     after(": ", symptom.message));
}

}  // namespace

std::string count_of(std::size_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

std::string describe(const Symptom& symptom) {
  if (symptom.container != nullptr) return describe_container(symptom, *symptom.container);
  const Pod& pod = *symptom.pod;
  if (symptom.sign == Sign::Terminating) {
    return "is terminating, due to be gone by " + format_time(pod.deletion.time());
  }
  const PodTrouble& trouble = *pod.trouble;
  switch (symptom.sign) {
    case Sign::Unschedulable:
    case Sign::AwaitingNode:
    case Sign::NotPlaced:
      return "has no node" + after(": ", trouble.message);
    case Sign::SchedulingGate:
      return "is held back by a scheduling gate" + after(": ", trouble.message);
    case Sign::ReadinessGate:
      return "waits for its readiness gate: " + trouble.message;
    case Sign::NodeLost:
      return fmt::format(
          "is not Ready though its containers were, so its node{} has stopped reporting",
          after(" ", trouble.node));
    case Sign::NodeSilent:
      return fmt::format("has not been started by its node {}", trouble.node);
    default:
      return "is not Ready";
  }
}

std::string describe_pod(const Symptom& symptom) {
  return fmt::format("Pod {}{}{}", symptom.pod->name.view(),
                     symptom.container != nullptr ? ": " : " ", describe(symptom));
}

std::string state_of(const Symptom& symptom) {
  if (const ContainerTrouble* container = symptom.container) {
    if (!container->reason.empty()) return container->reason;
    if (container->state == ContainerState::Waiting) return "Waiting";
    return container->state == ContainerState::Running ? "Running" : "Terminated";
  }
  if (symptom.sign == Sign::Terminating) return "Terminating";
  const Cause cause = meaning_of(symptom.sign).cause;
  return cause == Cause::NotStarted ? "Pending" : std::string(to_string(cause));
}

}  // namespace rootward::rollout::detail
