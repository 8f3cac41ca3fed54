// A Pod is evidence about the workload that owns it, or else is judged by itself. Only one that is
// not well keeps any detail.
#include <fmt/core.h>

#include "judge/judge.hpp"
#include "kinds/decode/object_kind.hpp"
#include "kinds/decode/pod_record.hpp"
#include "kinds/decode/workload_record.hpp"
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

Stamp end_of(const PodRecord& pod) {
  Stamp ended = last_transition(pod);
  for (const ContainerStatus& container : pod.containers) {
    const auto& run = container.state.terminated;
    if (run) ended = std::max(ended, Stamp(run->finished));
  }
  return ended;
}

Boxed<PodTrouble> trouble_of_ended(const PodRecord& pod) {
  PodTrouble trouble{.symptom = symptom_of_ending(pod.reason, pod.message),
                     .reason = shortened(pod.reason),
                     .message = shortened(pod.message),
                     .last_transition = end_of(pod)};
  if (trouble.symptom != Symptom::None) return Boxed(std::move(trouble));
  if (pod.phase != "Failed" || !pod.spec.runs_once()) return {};
  // How its containers ended is the diagnosis of a Job.
  trouble.containers = trouble_of(pod, false)->containers;
  return Boxed(std::move(trouble));
}

PodRecord read_pod(const Item& item) {
  PodRecord record;
  record.conditions.reserve(6);  // a kubelet writes five
  decode(item, kPod, record);
  return record;
}

Pod pod_from(const PodRecord& record, const Uid& uid) {
  const Metadata& meta = record.meta;
  const Condition* ready = find_condition(record.conditions, "Ready");
  const Stamp ready_changed = ready ? Stamp(ready->changed) : Stamp();
  Pod pod{
      .uid = uid,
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
  pod.trouble = pod.ended ? trouble_of_ended(record) : trouble_of(record, pod.ready);
  return pod;
}

// A Pod that serves for ever is judged as a ReplicaSet of one.
Reading read_lone_pod(const PodRecord& pod) {
  if (pod.phase == "Succeeded") {
    return {.reason = Reason::Succeeded,
            .message = "it ran to its end",
            .replicas = {1, 1, 1, 1},
            .runs_once = true,
            .ended = end_of(pod)};
  }
  if (pod.phase != "Failed") {
    return {.reason = Reason::Running,
            .message = "it has yet to end",
            .replicas = {1, 1},
            .runs_once = pod.spec.runs_once()};
  }
  return {.reason = Reason::PodFailed,
          .message =
              pod.reason.empty() ? "it has failed" : fmt::format("{}: {}", pod.reason, pod.message),
          .advice = "A Pod that has failed is not started again: delete it, and create another",
          .replicas = {1, 1},
          .runs_once = true,
          .ended = end_of(pod)};
}

Workload lone_pod_from(const PodRecord& record, const Item& item, bool keeps_labels) {
  Reading reading = read_lone_pod(record);
  const TrackedKind& type = lone_pod_kind();
  const auto pod = std::make_shared<const Pod>(pod_from(record, record.meta.identity(type.kind)));
  reading.pod = pod;
  Workload workload = workload_with(std::move(reading), type, item, keeps_labels);
  workload.applied = workload.observed = !record.phase.empty();
  workload.replicas = workload.updated = 1;
  workload.ready = workload.available = pod->ready ? 1 : 0;
  return workload;
}

Projection project_pod(const TrackedKind& type, const Item& item, const ReadOptions& options) {
  const PodRecord record = read_pod(item);
  auto [projection, owner] = record.meta.start_projection(type);
  if (owner != nullptr && owner->owns_pods() && is_wanted(*owner, options)) {
    projection.value = pod_from(record, projection.uid);
  } else if (is_wanted(lone_pod_kind(), options)) {
    projection.value = lone_pod_from(record, item, options.keeps_labels);
  }
  return std::move(projection);
}

}  // namespace

const TrackedKind& pod_kind() {
  static const TrackedKind kind{.kind = {"v1", "Pod"},
                                .resource = "pods",
                                .role = TrackedKind::Role::Pod,
                                .protobuf = true,
                                .project = project_pod,
                                .project_as_workload = [](const TrackedKind&, const Item& item) {
                                  return lone_pod_from(read_pod(item), item, true);
                                }};
  return kind;
}

// Its objects come through pod_kind().
const TrackedKind& lone_pod_kind() {
  static const TrackedKind kind{
      .kind = {"v1", "Pod"},
      .resource = "pods",
      .judge = judge_by_pods,
      .rules =
          RolloutRules{
              .hard_timeout = &Limits::job_timeout, .pods_have_identity = true, .scalable = false},
  };
  return kind;
}

}  // namespace rootward::rollout::detail
