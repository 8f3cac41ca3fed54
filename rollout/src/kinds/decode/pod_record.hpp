// The fields of a Pod that verdicts read, and their table.
#pragma once

#include "kinds/decode/metadata.hpp"

namespace rootward::rollout::detail {

// A container's waiting, running or terminated state.
struct StateDetail {
  std::string reason;
  std::string message;
  std::int64_t exit_code = 0;
  Time started;
  Time finished;
};

struct StateRecord {
  std::optional<StateDetail> waiting;
  std::optional<StateDetail> running;
  std::optional<StateDetail> terminated;
};

struct ContainerStatus {
  std::string name;
  StateRecord state;
  StateRecord last_state;
  bool ready = false;
  std::optional<bool> started;
  std::int64_t restarts = 0;
};

// In seconds. Zero stands for the default.
struct Probe {
  std::int64_t initial_delay = 0;
  std::int64_t timeout = 0;
  std::int64_t period = 0;
  std::int64_t failure_threshold = 0;
};

struct ContainerSpec {
  std::string name;
  std::string restart_policy;
  std::optional<Probe> liveness;
  std::optional<Probe> readiness;
  std::optional<Probe> startup;
};

struct Gate {
  std::string name;
};

struct PodSpec {
  std::string node;
  std::string restart_policy;
  std::int64_t termination_grace = 30;
  std::vector<ContainerSpec> init_containers;
  std::vector<ContainerSpec> containers;
  std::vector<Gate> readiness_gates;
  std::vector<Gate> scheduling_gates;

  bool runs_once() const { return restart_policy == "Never" || restart_policy == "OnFailure"; }
};

struct PodRecord {
  Metadata meta;
  PodSpec spec;
  std::string phase;
  std::string reason;
  std::string message;
  std::vector<Condition> conditions;
  std::vector<ContainerStatus> init_containers;
  std::vector<ContainerStatus> containers;
};

inline constexpr std::array kProbe{
    integer<&Probe::initial_delay>("initialDelaySeconds", 2),
    integer<&Probe::timeout>("timeoutSeconds", 3),
    integer<&Probe::period>("periodSeconds", 4),
    integer<&Probe::failure_threshold>("failureThreshold", 6),
};
inline constexpr std::array kContainerSpec{
    text<&ContainerSpec::name>("name", 1),
    child<&ContainerSpec::liveness>("livenessProbe", 10, kProbe),
    child<&ContainerSpec::readiness>("readinessProbe", 11, kProbe),
    child<&ContainerSpec::startup>("startupProbe", 22, kProbe),
    text<&ContainerSpec::restart_policy>("restartPolicy", 24),
};
inline constexpr std::array kReadinessGate{text<&Gate::name>("conditionType", 1)};
inline constexpr std::array kSchedulingGate{text<&Gate::name>("name", 1)};
inline constexpr std::array kPodSpec{
    each<&PodSpec::containers>("containers", 2, kContainerSpec),
    text<&PodSpec::restart_policy>("restartPolicy", 3),
    integer<&PodSpec::termination_grace>("terminationGracePeriodSeconds", 4),
    text<&PodSpec::node>("nodeName", 10),
    each<&PodSpec::init_containers>("initContainers", 20, kContainerSpec),
    each<&PodSpec::readiness_gates>("readinessGates", 28, kReadinessGate),
    each<&PodSpec::scheduling_gates>("schedulingGates", 38, kSchedulingGate),
};

inline constexpr std::array kWaiting{text<&StateDetail::reason>("reason", 1),
                                     text<&StateDetail::message>("message", 2)};
inline constexpr std::array kRunning{timestamp<&StateDetail::started>("startedAt", 1)};
inline constexpr std::array kTerminated{
    integer<&StateDetail::exit_code>("exitCode", 1),
    text<&StateDetail::reason>("reason", 3),
    text<&StateDetail::message>("message", 4),
    timestamp<&StateDetail::started>("startedAt", 5),
    timestamp<&StateDetail::finished>("finishedAt", 6),
};
inline constexpr std::array kState{
    child<&StateRecord::waiting>("waiting", 1, kWaiting),
    child<&StateRecord::running>("running", 2, kRunning),
    child<&StateRecord::terminated>("terminated", 3, kTerminated),
};
inline constexpr std::array kContainerStatus{
    text<&ContainerStatus::name>("name", 1),
    child<&ContainerStatus::state>("state", 2, kState),
    child<&ContainerStatus::last_state>("lastState", 3, kState),
    flag<&ContainerStatus::ready>("ready", 4),
    integer<&ContainerStatus::restarts>("restartCount", 5),
    flag<&ContainerStatus::started>("started", 9),
};
inline constexpr auto kPodCondition = condition_fields(4, 5);
inline constexpr std::array kPodStatus{
    text<&PodRecord::phase>("phase", 1),
    each<&PodRecord::conditions>("conditions", 2, kPodCondition),
    text<&PodRecord::message>("message", 3),
    text<&PodRecord::reason>("reason", 4),
    each<&PodRecord::containers>("containerStatuses", 8, kContainerStatus),
    each<&PodRecord::init_containers>("initContainerStatuses", 10, kContainerStatus),
};
inline constexpr std::array kPod{child<&PodRecord::meta>("metadata", 1, kMetadata),
                                 child<&PodRecord::spec>("spec", 2, kPodSpec),
                                 group("status", 3, kPodStatus)};

// Empty if the container is ready and has not just crashed, or is an init container that is done.
std::optional<ContainerTrouble> project_container(const ContainerStatus& status, bool init,
                                                  const PodRecord& pod, Stamp last_transition);

}  // namespace rootward::rollout::detail
