// From an encoded Pod to the model.
#include "read/records.hpp"

namespace rootward::rollout::detail {
namespace {

// A container's waiting, running or terminated state.
struct Detail {
  std::string reason;
  std::string message;
  std::int64_t exit_code = 0;
  Time started;
  Time finished;
};

struct State {
  std::optional<Detail> waiting;
  std::optional<Detail> running;
  std::optional<Detail> terminated;
};

struct Container {
  std::string name;
  State state;
  State last_state;
  bool ready = false;
  std::int64_t restarts = 0;
};

struct PodRecord {
  Metadata meta;
  std::string phase;
  std::vector<Condition> conditions;
  std::vector<Container> init_containers;
  std::vector<Container> containers;
};

constexpr std::array kWaiting{text<&Detail::reason>("reason", 1),
                              text<&Detail::message>("message", 2)};
constexpr std::array kRunning{timestamp<&Detail::started>("startedAt", 1)};
constexpr std::array kTerminated{
    integer<&Detail::exit_code>("exitCode", 1),    text<&Detail::reason>("reason", 3),
    text<&Detail::message>("message", 4),          timestamp<&Detail::started>("startedAt", 5),
    timestamp<&Detail::finished>("finishedAt", 6),
};
constexpr std::array kState{
    child<&State::waiting>("waiting", 1, kWaiting),
    child<&State::running>("running", 2, kRunning),
    child<&State::terminated>("terminated", 3, kTerminated),
};
constexpr std::array kContainer{
    text<&Container::name>("name", 1),
    child<&Container::state>("state", 2, kState),
    child<&Container::last_state>("lastState", 3, kState),
    flag<&Container::ready>("ready", 4),
    integer<&Container::restarts>("restartCount", 5),
};
constexpr auto kPodCondition = condition_fields(4, 5);
constexpr std::array kPodStatus{
    text<&PodRecord::phase>("phase", 1),
    each<&PodRecord::conditions>("conditions", 2, kPodCondition),
    each<&PodRecord::containers>("containerStatuses", 8, kContainer),
    each<&PodRecord::init_containers>("initContainerStatuses", 10, kContainer),
};
constexpr std::array kPod{child<&PodRecord::meta>("metadata", 1, kMetadata),
                          group("status", 3, kPodStatus)};

Fault fault_of(const Detail& waiting) {
  const std::string& reason = waiting.reason;
  if (reason == "InvalidImageName" || reason == "ErrImageNeverPull") return Fault::InvalidImage;
  if (reason == "ErrImagePull" || reason == "ImagePullBackOff") {
    const bool missing =
        says(waiting.message, "not found") || says(waiting.message, "manifest unknown");
    return missing ? Fault::MissingImage : Fault::Pull;
  }
  // A node whose cache of Secrets lags says nothing about the template.
  if (reason == "CreateContainerConfigError" && !says(waiting.message, "failed to sync")) {
    return Fault::Config;
  }
  return reason == "CreateContainerError" ? Fault::Create : Fault::None;
}

ContainerTrouble trouble_of(const Container& container, bool init) {
  const State& state = container.state;
  ContainerTrouble trouble{.name = container.name, .init = init};
  if (state.running) {
    trouble.state = ContainerState::Running;
    trouble.running_since = Stamp(state.running->started);
  } else if (state.terminated) {
    trouble.state = ContainerState::Terminated;
    trouble.reason = kept(state.terminated->reason);
  } else if (state.waiting) {
    trouble.fault = fault_of(*state.waiting);
    trouble.reason = kept(state.waiting->reason);
    trouble.message = kept(state.waiting->message);
  }
  trouble.ended_runs = counter(counter(container.restarts) + std::int64_t{state.running ? 0 : 1});

  if (const auto& run = state.terminated ? state.terminated : container.last_state.terminated) {
    const Stamp started(run->started);
    if (started && run->finished > run->started) {
      trouble.last_run = std::chrono::floor<std::chrono::seconds>(run->finished - run->started);
    }
    trouble.exit_code = static_cast<int>(run->exit_code);
    trouble.exit_reason = kept(run->reason);
    if (run->reason == "StartError" || run->reason == "ContainerCannotRun") {
      trouble.start_error = kept(run->message);
    }
  }
  return trouble;
}

Stamp all_running_since(const PodRecord& pod) {
  Stamp since;
  for (const Container& container : pod.containers) {
    if (!container.state.running) return {};
    since = std::max(since, Stamp(container.state.running->started));
  }
  if (!since) return {};
  for (const Container& sidecar : pod.init_containers) {
    if (sidecar.state.running) {
      since = std::max(since, Stamp(sidecar.state.running->started));
    } else if (!sidecar.ready) {  // an init container that has finished is ready
      return {};
    }
  }
  return since;
}

PodTrouble trouble_of(const PodRecord& pod) {
  PodTrouble trouble{.all_running_since = all_running_since(pod)};
  for (const Condition& condition : pod.conditions) {
    trouble.last_transition = std::max(trouble.last_transition, Stamp(condition.changed));
  }
  if (!trouble.last_transition) trouble.last_transition = Stamp(pod.meta.created);

  const Condition* scheduled = find_condition(pod.conditions, "PodScheduled");
  if (scheduled && scheduled->status == "False") {
    trouble.unschedulable = scheduled->reason == "Unschedulable";
    trouble.scheduling_message = kept(scheduled->message);
  }
  for (const bool init : {true, false}) {
    for (const Container& container : init ? pod.init_containers : pod.containers) {
      if (!container.ready) trouble.containers.push_back(trouble_of(container, init));
    }
  }
  return trouble;
}

}  // namespace

Projection project_pod(const Item& item) {
  PodRecord record;
  record.conditions.reserve(6);  // a kubelet writes five
  decode(item, kPod, record);
  const Metadata& meta = record.meta;
  auto [projection, owner] = meta.placed(Source::Pod);
  if (owner != Source::ReplicaSet && owner != Source::StatefulSet && owner != Source::DaemonSet) {
    return std::move(projection);
  }

  const Condition* ready = find_condition(record.conditions, "Ready");
  const Stamp ready_changed = ready ? Stamp(ready->changed) : Stamp();
  Pod pod{
      .uid = projection.uid,
      .name = Name(meta.name),
      .revision = meta.revision_label,
      .created = Stamp(meta.created),
      .ready_changed = ready_changed ? ready_changed : Stamp(meta.created),
      .deletion = Stamp(meta.deletion.value_or(Time())),
      .template_generation = counter(meta.template_generation),
      .ready = ready && ready->status == "True",
      .terminating = meta.deletion.has_value(),
      .ended = record.phase == "Failed" || record.phase == "Succeeded",
  };
  if (!pod.ready && !pod.ended) pod.trouble = Boxed<PodTrouble>(trouble_of(record));
  projection.value = std::move(pod);
  return std::move(projection);
}

}  // namespace rootward::rollout::detail
