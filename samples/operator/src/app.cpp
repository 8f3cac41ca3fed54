#include "app.hpp"

#include <exception>

namespace sample {
namespace {

// Why a process could not be written.
struct Obstacle {
  std::string reason;
  std::string message;
};

// Of its workload and its Service.
std::string name_of(const App& app, const Process& process) {
  return app.name() + "-" + process.name;
}

const rw::Kind& workload_kind(bool stateful) {
  return stateful ? k8s::StatefulSet::type() : k8s::Deployment::type();
}

k8s::Map<k8s::String> labels_of(const App& app, const Process& process) {
  return {{"samples.rootward.io/app", app.name()}, {"samples.rootward.io/process", process.name}};
}

k8s::Service service_for(const App& app, const Process& process, bool headless) {
  k8s::Service service;
  service.metadata.name = name_of(app, process) + (headless ? "-headless" : "");
  service.metadata.labels = service.spec.selector = labels_of(app, process);
  if (headless) service.spec.clusterIP = "None";
  if (process.port) service.spec.ports = {{.name = "main", .port = process.port}};
  return service;
}

k8s::Container container_for(const Process& process) {
  k8s::Container container{.name = process.name,
                           .args = process.args,
                           .command = process.command,
                           .image = process.image};
  for (const auto& [name, value] : process.env)
    container.env.push_back({.name = name, .value = value});
  for (const auto& [name, path] : process.mounts) {
    container.volumeMounts.push_back({.name = name, .mountPath = path});
  }
  if (process.port) container.ports = {{.containerPort = process.port}};
  container.readinessProbe.tcpSocket.port = process.port;
  return container;
}

// What a Deployment and a StatefulSet have in common.
void fill_in(k8s::ObjectMeta& metadata, auto& spec, const App& app, const Process& process) {
  metadata.name = name_of(app, process);
  metadata.labels = labels_of(app, process);
  spec.selector.matchLabels = spec.template_.metadata.labels = metadata.labels;
  spec.replicas = process.replicas;
  spec.template_.spec.containers.push_back(container_for(process));
  if (app.spec.guard == true) metadata.labels.set(rw::admission::kGuardLabel, "deny");
  if (const std::string& timeout = app.spec.health_check_timeout; !timeout.empty()) {
    metadata.annotations.set("rootward.io/health-check-timeout", timeout);
  }
  if (const std::string& timeout = app.spec.rollout_timeout; !timeout.empty()) {
    metadata.annotations.set("rootward.io/rollout-timeout", timeout);
  }
}

rw::Json workload_for(const App& app, const Process& process) {
  if (!process.stateful()) {
    k8s::Deployment deployment;
    fill_in(deployment.metadata, deployment.spec, app, process);
    return deployment;
  }
  k8s::StatefulSet set;
  fill_in(set.metadata, set.spec, app, process);
  set.spec.serviceName = name_of(app, process) + "-headless";
  for (const auto& [metadata, spec] : process.claims) {
    set.spec.volumeClaimTemplates.push_back(
        {.metadata = {.name = metadata.name},
         .spec = {.accessModes = spec.access_modes,
                  .resources = {.requests = spec.resources.requests},
                  .storageClassName = spec.storage_class_name}});
  }
  return set;
}

// We never delete a workload to replace it: when to stop its Pods is for its owner to say.
Obstacle needs_replacement(const rw::Kind& kind, const std::string& name, const char* what) {
  return {"NeedsReplacement", kind.name() + "/" + name + ": " + what +
                                  " cannot change in place. Undo the change, or delete that " +
                                  kind.name() + " to have it replaced. No volume is deleted"};
}

std::optional<Obstacle> apply(const App& app, const Process& process, rw::Context& context) {
  const std::string name = name_of(app, process);
  const rw::Kind& other = workload_kind(!process.stateful());
  if (context.keep(other, {.name = name})) return needs_replacement(other, name, "the type");
  try {
    context.apply_owned(workload_for(app, process));
  } catch (const rw::Error& error) {
    if (error.code() != rw::ErrorCode::Invalid) throw;
    if (std::string_view(error.what()).find("updates to statefulset spec") != std::string::npos) {
      return needs_replacement(k8s::StatefulSet::type(), name, "volumeClaimTemplates");
    }
    return Obstacle{"Invalid", error.what()};  // only an edit can fix it, so no retry
  }
  if (process.port) context.apply_owned(service_for(app, process, false));
  if (process.stateful()) context.apply_owned(service_for(app, process, true));
  return {};
}

ProcessStatus status_of(const App& app, const Process& process,
                        const rw::rollout::Summary& summary) {
  for (const rw::rollout::Rollout& rollout : summary.rollouts()) {
    if (rollout.key().name != name_of(app, process)) continue;
    const rw::rollout::Verdict& verdict = rollout.verdict();
    if (verdict.reason() == rw::rollout::Reason::NotObserved) break;  // its counts are out of date
    return {.name = process.name,
            .type = rollout.kind().name(),
            .phase = std::string(to_string(verdict.phase())),
            .reason = std::string(to_string(verdict.reason())),
            .message = verdict.message(),
            .desired = verdict.replicas().desired,
            .updated = verdict.replicas().updated,
            .ready = verdict.replicas().ready,
            .old = verdict.replicas().old};
  }
  return {.name = process.name,
          .type = workload_kind(process.stateful()).name(),
          .phase = "progressing",
          .reason = "NotObserved",
          .desired = process.replicas};
}

}  // namespace

rw::Next reconcile(const App& app, rw::Context& context) {
  // One process's trouble holds up neither the others nor the status that reports it.
  std::map<std::string, std::optional<Obstacle>> obstacles;
  std::exception_ptr failure;
  for (const Process& process : app.spec.processes) {
    std::optional<Obstacle>& obstacle = obstacles[process.name];
    try {
      obstacle = apply(app, process, context);
    } catch (const rw::Error& error) {
      if (error.code() == rw::ErrorCode::Stopped) throw;  // we are shutting down
      obstacle = {rw::admission::is_guard_denial(error) ? "Waiting" : "ApplyFailed", error.what()};
      failure = std::current_exception();
    }
    if (!obstacle) continue;
    const std::string name = name_of(app, process);
    context.keep(workload_kind(process.stateful()), {.name = name});
    context.keep<k8s::Service>({.name = name});
    context.keep<k8s::Service>({.name = name + "-headless"});
  }
  context.prune();

  const rw::rollout::Summary summary = context.rollouts();
  AppStatus status{.observed_generation = app.generation()};
  rw::Condition& ready = status.conditions.emplace_back(summary.condition("Ready", app.stored()));
  bool blocked = false;
  for (const Process& process : app.spec.processes) {
    ProcessStatus& shown = status.processes.emplace_back(status_of(app, process, summary));
    const std::optional<Obstacle>& obstacle = obstacles[process.name];
    if (!obstacle) continue;
    const bool waiting = obstacle->reason == "Waiting";
    shown.phase = waiting ? "waiting" : "blocked";
    shown.reason = obstacle->reason;
    shown.message = obstacle->message;
    // The rollout that it waits for is the better reason, for as long as that lasts.
    if (!waiting || ready.status == rw::ConditionStatus::True) {
      ready = context.condition("Ready", false, shown.reason, shown.message);
    }
    blocked = blocked || !waiting;
  }
  if (blocked && ready.message != app.condition("Ready").value_or(rw::Condition()).message) {
    context.event(rw::EventType::Warning, ready.reason, ready.message);
  }
  context.apply_status(status);

  if (failure) std::rethrow_exception(failure);  // to be retried, with backoff
  return rw::Next::on_change();
}

}  // namespace sample
