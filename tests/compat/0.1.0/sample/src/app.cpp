#include "app.hpp"

#include <exception>

namespace sample {
namespace {

namespace rw = rootward;
using rw::Json;

// One entry of spec.processes. The schema has checked it, and filled in its defaults.
struct Process {
  Process(const rw::Object& app, const Json& entry)
      : spec(entry),
        kind(entry["type"] == "StatefulSet" ? kStatefulSet : kDeployment),
        name(app.name() + "-" + entry["name"].as_string()),
        labels({{"samples.rootward.io/app", app.name()},
                {"samples.rootward.io/process", entry["name"]}}) {}

  bool stateful() const { return kind == kStatefulSet; }
  std::string headless_name() const { return name + "-headless"; }

  const Json& spec;
  rw::Kind kind;
  std::string name;  // of its workload and its Service
  Json labels;
};

// Why a process could not be written.
struct Obstacle {
  std::string reason;
  std::string message;
};

Json object_for(const Process& process, const rw::Kind& kind, const std::string& name) {
  return {{"apiVersion", kind.api_version()},
          {"kind", kind.name()},
          {"metadata", {{"name", name}, {"labels", process.labels}}},
          {"spec", {}}};
}

Json service_for(const Process& process, const std::string& name) {
  Json service = object_for(process, kService, name).set({"spec", "selector"}, process.labels);
  if (process.spec.contains("port")) {
    service.set({"spec", "ports"},
                Json::array({{{"name", "main"}, {"port", process.spec["port"]}}}));
  }
  return service;
}

Json workload_for(const rw::Object& app, const Process& process) {
  Json container = {{"name", process.spec["name"]}};
  for (const char* field : {"image", "command", "args", "env", "volumeMounts"}) {
    if (process.spec.contains(field)) container.set(field, process.spec[field]);
  }
  if (const Json& port = process.spec["port"]; !port.is_null()) {
    container.set("ports", Json::array({{{"containerPort", port}}}));
    container.set("readinessProbe", {{"tcpSocket", {{"port", port}}}});
  }

  Json workload = object_for(process, process.kind, process.name);
  workload.set("spec", {{"replicas", process.spec["replicas"]},
                        {"selector", {{"matchLabels", process.labels}}},
                        {"template",
                         {{"metadata", {{"labels", process.labels}}},
                          {"spec", {{"containers", Json::array({container})}}}}}});
  if (process.stateful()) workload.set({"spec", "serviceName"}, process.headless_name());
  if (const Json& claims = process.spec["volumeClaimTemplates"]; !claims.empty()) {
    workload.set({"spec", "volumeClaimTemplates"}, claims);
  }
  for (const auto& [field, annotation] :
       {std::pair("healthCheckTimeout", "rootward.io/health-check-timeout"),
        std::pair("rolloutTimeout", "rootward.io/rollout-timeout")}) {
    if (!app["spec"].contains(field)) continue;
    workload.set({"metadata", "annotations", annotation}, app["spec"][field]);
  }
  if (app["spec"]["guard"] == true) {
    workload.set({"metadata", "labels", rw::admission::kGuardLabel}, "deny");
  }
  return workload;
}

// We never delete a workload to replace it: when to stop its Pods is for its owner to say.
Obstacle needs_replacement(const Process& process, const rw::Kind& current, std::string_view what) {
  return {"NeedsReplacement", current.name() + "/" + process.name + ": " + std::string(what) +
                                  " cannot change in place. Undo the change, or delete that " +
                                  current.name() + " to have it replaced. No volume is deleted"};
}

std::optional<Obstacle> apply(const rw::Object& app, const Process& process, rw::Context& context) {
  const rw::Kind& other = process.stateful() ? kDeployment : kStatefulSet;
  if (context.keep(other, {.name = process.name})) {
    return needs_replacement(process, other, "the type");
  }
  try {
    context.apply_owned(workload_for(app, process));
  } catch (const rw::Error& error) {
    if (error.code() != rw::ErrorCode::Invalid) throw;
    const bool immutable = std::string_view(error.what()).find("updates to statefulset spec") !=
                           std::string_view::npos;
    if (immutable) return needs_replacement(process, process.kind, "volumeClaimTemplates");
    return Obstacle{"Invalid", error.what()};  // only an edit can mend it, so no retry
  }
  if (process.spec.contains("port")) context.apply_owned(service_for(process, process.name));
  if (process.stateful()) {
    context.apply_owned(
        service_for(process, process.headless_name()).set({"spec", "clusterIP"}, "None"));
  }
  return {};
}

Json status_of(const Process& process, const rw::rollout::Summary& summary) {
  Json status = {
      {"name", process.spec["name"]}, {"phase", "progressing"}, {"reason", "NotObserved"}};
  for (const rw::rollout::Rollout& rollout : summary.rollouts()) {
    if (rollout.key().name != process.name) continue;
    const rw::rollout::Verdict& verdict = rollout.verdict();
    status.set("type", rollout.kind().name())
        .set("phase", to_string(verdict.phase()))
        .set("reason", to_string(verdict.reason()))
        .set("message", verdict.message())
        .set("desired", verdict.replicas().desired)
        .set("updated", verdict.replicas().updated)
        .set("ready", verdict.replicas().ready)
        .set("old", verdict.replicas().old);
  }
  return status;
}

}  // namespace

rw::Next reconcile(const rw::Object& app, rw::Context& context) {
  std::vector<Process> processes;
  for (const Json& entry : app["spec"]["processes"].items()) processes.emplace_back(app, entry);

  // One process's trouble holds up neither the others nor the status that reports it.
  std::map<std::string, Obstacle> obstacles;
  std::exception_ptr failure;
  for (const Process& process : processes) {
    try {
      const std::optional<Obstacle> obstacle = apply(app, process, context);
      if (!obstacle) continue;
      obstacles.emplace(process.name, *obstacle);
    } catch (const rw::Error& error) {
      if (error.code() == rw::ErrorCode::Stopped) throw;  // we are shutting down: no news
      const char* reason = rw::admission::is_guard_denial(error) ? "Waiting" : "ApplyFailed";
      obstacles.emplace(process.name, Obstacle{reason, error.what()});
      failure = std::current_exception();
    }
    context.keep(process.kind, {.name = process.name});
    context.keep(kService, {.name = process.name});
    context.keep(kService, {.name = process.headless_name()});
  }
  context.prune();

  const rw::rollout::Summary summary = context.rollouts();
  Json ready = summary.condition("Ready", app);
  Json statuses = Json::array();
  bool blocked = false;
  for (const Process& process : processes) {
    Json status = status_of(process, summary);
    if (const auto found = obstacles.find(process.name); found != obstacles.end()) {
      const auto& [reason, message] = found->second;
      const bool waiting = reason == "Waiting";
      status.set("phase", waiting ? "waiting" : "blocked")
          .set("reason", reason)
          .set("message", message);
      // The rollout that it waits for is the better reason, for as long as that lasts.
      if (!waiting || ready["status"] == "True") {
        ready = context.condition("Ready", false, reason, message);
      }
      blocked = blocked || !waiting;
    }
    statuses.push_back(std::move(status));
  }
  if (blocked && ready["message"] != app.condition("Ready")["message"]) {
    context.event(rw::EventType::Warning, ready["reason"].as_string(),
                  ready["message"].as_string());
  }
  context.apply_status({{"observedGeneration", app.generation()},
                        {"processes", statuses},
                        {"conditions", Json::array({ready})}});

  if (failure) std::rethrow_exception(failure);  // to be retried, with backoff
  return rw::Next::on_change();
}

}  // namespace sample
