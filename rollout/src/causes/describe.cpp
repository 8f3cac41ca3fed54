#include "causes/describe.hpp"

#include <fmt/core.h>

#include "causes/symptom_table.hpp"

namespace rootward::rollout::detail {
namespace {

std::string after(std::string_view separator, std::string_view text) {
  return text.empty() ? "" : fmt::format("{}{}", separator, text);
}

std::string describe_exits(const ContainerTrouble& container, const Run& run, Symptom symptom) {
  const bool running = container.state == ContainerState::Running;
  return fmt::format("{} has exited {}, last with code {}{}{}{}",
                     container.ready ? " is running again and"
                     : running       ? " is not ready and"
                                     : "",
                     count_of(container.ended_runs, "time"), run.exit_code,
                     run.reason.empty() ? "" : fmt::format(" ({})", run.reason),
                     is_crash(symptom) ? row_of(symptom).wording : "",
                     after(": ", run.start_error));
}

std::string describe_container(const PodHealth& health, const ContainerTrouble& container) {
  const std::string who =
      fmt::format("{}{}", container.init ? "init container " : "container ", container.name);
  if (health.symptom == Symptom::Starting) {
    return fmt::format("{} is starting, and its startup probe allows {}", who,
                       format_duration(container.startup_budget));
  }
  if (!cannot_start(health.symptom) && container.last_run) {
    return who + describe_exits(container, *container.last_run, health.symptom);
  }
  if (container.state == ContainerState::Running) {
    return fmt::format("{} {}", who, row_of(health.symptom).wording);
  }
  if (container.state == ContainerState::Terminated) {
    return who + " stopped with its node, and has yet to start again";
  }
  return fmt::format("{} is waiting{}{}", who, after(": ", container.reason),
                     after(": ", health.message));
}

}  // namespace

std::string describe(const PodHealth& health) {
  if (health.container != nullptr) return describe_container(health, *health.container);
  const Pod& pod = *health.pod;
  const PodTrouble none;  // a terminating Pod may be well
  const PodTrouble& trouble = pod.trouble ? *pod.trouble : none;
  return fmt::format(fmt::runtime(row_of(health.symptom).wording),
                     fmt::arg("message", after(": ", trouble.message)),
                     fmt::arg("node", after(" ", trouble.node)),
                     fmt::arg("deadline", format_time(pod.deletion.time())));
}

std::string describe_pod(const PodHealth& health) {
  return fmt::format("Pod {}{}{}", health.pod->name.view(),
                     health.container != nullptr ? ": " : " ", describe(health));
}

std::string state_of(const PodHealth& health) {
  if (const ContainerTrouble* container = health.container) {
    if (!container->reason.empty()) return container->reason;
    if (container->state == ContainerState::Waiting) return "Waiting";
    return container->state == ContainerState::Running ? "Running" : "Terminated";
  }
  if (health.symptom == Symptom::Terminating) return "Terminating";
  const Cause cause = row_of(health.symptom).cause;
  return cause == Cause::NotStarted ? "Pending" : std::string(to_string(cause));
}

}  // namespace rootward::rollout::detail
