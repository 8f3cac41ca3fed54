// A Pod is evidence about the workload that owns it. Only one that is not well keeps any detail.
#include <fmt/core.h>

#include "kinds/decode/pod_record.hpp"
#include "kinds/registry.hpp"

namespace rootward::rollout::detail {
namespace {

// A Pod whose containers ran this long before it last became Ready is not new.
constexpr auto kLongService = std::chrono::hours(1);

Stamp all_running_since(const PodRecord& pod) {
  Stamp since;
  for (const ContainerStatus& container : pod.containers) {
    if (!container.state.running) return {};
    since = std::max(since, Stamp(container.state.running->started));
  }
  if (!since) return {};
  for (const ContainerStatus& sidecar : pod.init_containers) {
    if (sidecar.state.running) {
      since = std::max(since, Stamp(sidecar.state.running->started));
    } else if (!sidecar.ready) {  // an init container that has finished is ready
      return {};
    }
  }
  return since;
}

Stamp steady_since(const PodRecord& pod, Stamp ready_changed) {
  // A restart can be too quick for Ready to show it.
  const Stamp since = std::max(ready_changed, all_running_since(pod));
  const auto served_long = [&](const ContainerStatus& container) {
    const auto& run =
        container.last_state.terminated ? container.last_state.terminated : container.state.running;
    // A run that was lost with its node has no times.
    return run &&
           since.time() - (Stamp(run->started) ? run->started : pod.meta.created) > kLongService;
  };
  return std::any_of(pod.containers.begin(), pod.containers.end(), served_long) ? Stamp() : since;
}

// The probe of a proxy that was injected says nothing of the program beside it.
bool is_probed(const PodRecord& pod) {
  const std::vector<ContainerSpec>& all = pod.spec.containers;
  if (all.empty()) return true;  // in a trimmed file, nothing says that it lacks a probe
  const auto named = std::ranges::find(all, pod.meta.default_container, &ContainerSpec::name);
  const ContainerSpec& main = named != all.end() ? *named : all.front();
  return main.readiness || main.startup;
}

Stamp last_transition(const PodRecord& pod) {
  Stamp last;
  for (const Condition& condition : pod.conditions) last = std::max(last, Stamp(condition.changed));
  return last ? last : Stamp(pod.meta.created);
}

// Containers start one after another, so a fault can be no older than this.
Stamp last_step(const PodRecord& pod) {
  Stamp last;
  for (const Condition& condition : pod.conditions) {
    if (condition.type == "PodScheduled" || condition.type == "Initialized" ||
        condition.type == "PodReadyToStartContainers") {
      last = std::max(last, Stamp(condition.changed));
    }
  }
  if (!last) last = Stamp(pod.meta.created);
  for (const bool init : {true, false}) {
    for (const ContainerStatus& container : init ? pod.init_containers : pod.containers) {
      const StateRecord& state = container.state;
      if (state.running && container.restarts == 0) {
        last = std::max(last, Stamp(state.running->started));
      } else if (init && state.terminated && state.terminated->exit_code == 0) {
        last = std::max(last, Stamp(state.terminated->finished));
      }
    }
  }
  return last;
}

std::string names_of(const std::vector<Gate>& gates) {
  std::vector<std::string> names;
  names.reserve(gates.size());
  for (const Gate& gate : gates) names.push_back(gate.name);
  return rootward::detail::join(names, ", ");
}

// Empty if all are open.
std::string closed_readiness_gate(const PodRecord& pod) {
  for (const Gate& gate : pod.spec.readiness_gates) {
    const Condition* state = find_condition(pod.conditions, gate.name);
    if (state == nullptr) return fmt::format("{}, which nothing has set", gate.name);
    if (state->status == "True") continue;
    const std::string& why = state->message.empty() ? state->reason : state->message;
    return fmt::format("{}, which is {}{}{}", gate.name, state->status, why.empty() ? "" : ": ",
                       why);
  }
  const Condition* ready = find_condition(pod.conditions, "Ready");
  return ready != nullptr && ready->reason == "ReadinessGatesNotReady" ? ready->message : "";
}

// What keeps the Pod from being Ready, if no container does.
std::pair<Symptom, std::string> own_symptom(const PodRecord& pod) {
  const Condition* scheduled = find_condition(pod.conditions, "PodScheduled");
  const bool unplaced = scheduled != nullptr && scheduled->status == "False";
  if (!pod.spec.scheduling_gates.empty() || (unplaced && scheduled->reason == "SchedulingGated")) {
    return {Symptom::SchedulingGate, names_of(pod.spec.scheduling_gates)};
  }
  if (unplaced) {
    return {scheduled->reason == "Unschedulable" ? Symptom::Unschedulable : Symptom::NotPlaced,
            scheduled->message};
  }
  if (pod.containers.empty() && pod.init_containers.empty()) {
    if (pod.spec.containers.empty()) return {Symptom::NotReady, ""};
    return {pod.spec.node.empty() ? Symptom::NotPlaced : Symptom::NodeSilent, ""};
  }
  if (std::string gate = closed_readiness_gate(pod); !gate.empty()) {
    return {Symptom::ReadinessGate, std::move(gate)};
  }
  // The node controller marks a silent node's Pods not Ready, and leaves the rest as it was.
  const Condition* containers = find_condition(pod.conditions, "ContainersReady");
  const bool lost = containers != nullptr && containers->status == "True";
  return {lost ? Symptom::NodeLost : Symptom::NotReady, ""};
}

Boxed<PodTrouble> trouble_of(const PodRecord& pod, bool ready) {
  PodTrouble trouble{.last_transition = last_transition(pod)};
  for (const bool init : {true, false}) {
    for (const ContainerStatus& status : init ? pod.init_containers : pod.containers) {
      auto container = project_container(status, init, pod, trouble.last_transition);
      if (container && (!ready || container->ready)) {
        trouble.containers.push_back(std::move(*container));
      }
    }
  }
  if (ready && trouble.containers.empty()) return {};
  const auto [symptom, message] = own_symptom(pod);
  trouble.symptom = ready ? Symptom::None : symptom;
  trouble.message = shortened(message);
  trouble.node = shortened(pod.spec.node);
  trouble.last_step = last_step(pod);
  trouble.all_running_since = all_running_since(pod);
  return Boxed(std::move(trouble));
}

Boxed<PodTrouble> rejection_of(const PodRecord& pod) {
  const Symptom symptom = symptom_of_ending(pod.reason, pod.message);
  if (symptom == Symptom::None) return {};
  Stamp ended = last_transition(pod);
  for (const ContainerStatus& container : pod.containers) {
    const auto& run = container.state.terminated;
    if (run) ended = std::max(ended, Stamp(run->finished));
  }
  return Boxed(PodTrouble{.symptom = symptom,
                          .reason = shortened(pod.reason),
                          .message = shortened(pod.message),
                          .last_transition = ended});
}

Projection project_pod(const TrackedKind& type, const Item& item, bool) {
  PodRecord record;
  record.conditions.reserve(6);  // a kubelet writes five
  decode(item, kPod, record);
  const Metadata& meta = record.meta;
  auto [projection, owner] = meta.start_projection(type);
  if (owner == nullptr || !owner->owns_pods()) return std::move(projection);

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
      .probed = is_probed(record),
      .ready = ready && ready->status == "True",
      .terminating = meta.deletion.has_value(),
      .ended = record.phase == "Failed" || record.phase == "Succeeded",
  };
  if (pod.ready) pod.steady_since = steady_since(record, pod.ready_changed);
  pod.trouble = pod.ended ? rejection_of(record) : trouble_of(record, pod.ready);
  projection.value = std::move(pod);
  return std::move(projection);
}

}  // namespace

const TrackedKind& pod_kind() {
  static const TrackedKind kind{.kind = {"v1", "Pod"},
                                .resource = "pods",
                                .role = TrackedKind::Role::Pod,
                                .protobuf = true,
                                .project = project_pod};
  return kind;
}

}  // namespace rootward::rollout::detail
