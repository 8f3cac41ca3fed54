#include "container.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <csignal>
#include <utility>

#include "rootward/base/strings.hpp"
#include "steering.hpp"

namespace rootward::testing {
namespace {

Json ended_state(const Object& pod, const ContainerRun& run) {
  Json ended{{"exitCode", run.exit_code}};
  if (run.ending == ContainerRun::Ending::Lost) {
    ended.set("reason", "ContainerStatusUnknown");
    ended.set("message",
              "The container could not be located when the pod was deleted.  The container used "
              "to be Running");
  } else {
    const char* reason = run.exit_code == 0 ? "Completed" : "Error";
    ended.set("reason", run.ending == ContainerRun::Ending::Reboot ? "Unknown" : reason);
    ended.set("startedAt", shown(pod, run.started));
    ended.set("finishedAt", shown(pod, run.finished));
    if (!run.termination_message.empty()) ended.set("message", run.termination_message);
  }
  return {{"terminated", ended}};
}

}  // namespace

void Container::start(Time now, std::shared_ptr<const Process> process) {
  run_before = std::exchange(run, {.started = now, .process = std::move(process)});
  ++runs;
  state = State::Running;
  in_sandbox = true;
  started = true;
  reason.clear();
  message.clear();
  failed_probes = 0;
  if (std::exchange(attempts, {}).step != Attempts::Step::Pulled) {
    note(false, "Pulled",
         fmt::format("Container image {} already present on machine", detail::in_quotes(image)));
  }
  note(false, "Created", "Created container: " + name);
  note(false, "Started", "Started container " + name);
}

void Container::end(Time now, int exit_code) {
  state = State::Ended;
  started = false;
  ready = false;
  run.finished = now;
  run.exit_code = exit_code;
}

void Container::kill(Time now, int exit_code) {
  if (state != State::Running) return;
  if (run.process) run.process->signal(SIGKILL);
  end(now, exit_code);
}

void Container::end_and_back_off(const Object& pod, Time now, int exit_code, Duration pause) {
  end(now, exit_code);
  if (!restarts(pod)) return;
  back_off(pod, pause);
  next_try = now + pause;
}

void Container::back_off(const Object& pod, Duration pause) {
  const auto where = fmt::format("{}_{}({})", pod.name(), pod.ns(), pod.uid());
  wait("CrashLoopBackOff", fmt::format("back-off {} restarting failed container={} pod={}",
                                       format_duration(pause), name, where));
  note(true, "BackOff",
       fmt::format("Back-off restarting failed container {} in pod {}", name, where));
}

void Container::wait(std::string_view why, std::string_view details) {
  state = State::Waiting;
  reason = why;
  message = details;
}

void Container::set_ready(bool value, std::string_view probe_failure) {
  ready = value;
  failed_probes = value ? 0 : failed_probes + 1;
  if (failed_probes == 1)
    note(true, "Unhealthy", fmt::format("Readiness probe failed: {}", probe_failure));
}

void Container::note(bool warning, std::string_view why, std::string details) {
  events.push_back(
      {warning, std::string(why), std::move(details),
       fmt::format("{}{}}}", role == Role::App ? "spec.containers{" : "spec.initContainers{",
                   name)});
}

bool Container::restarts(const Object& pod) const {
  const auto policy = pod["spec"]["restartPolicy"].string_or("Always");
  return !pod.deleting() && (role == Role::Sidecar || (policy != "Never" && run.exit_code != 0) ||
                             (policy == "Always" && role == Role::App));
}

bool Container::lets_the_next_start() const {
  if (role == Role::Sidecar) return started;
  return role == Role::App || (state == State::Ended && run.exit_code == 0);
}

const ContainerRun* Container::previous_run() const {
  if (state == State::Waiting && !reason.empty()) return runs > 0 ? &run : nullptr;
  return runs > 1 ? &run_before : nullptr;
}

Json Container::status(const Object& pod) const {
  Json current{{"waiting", {{"reason", reason}, {"message", message}}}};
  if (state == State::Running) {
    current = {{"running", {{"startedAt", shown(pod, run.started)}}}};
  } else if (state == State::Ended || reason.empty()) {
    current = ended_state(pod, run);
  }
  const auto* previous = previous_run();
  // A kubelet counts the restart of a container that it has lost before that restart happens.
  const bool lost = state == State::Waiting && run.ending == ContainerRun::Ending::Lost;
  return {{"name", name},
          {"image", image},
          {"imageID", ""},
          {"ready", role == Role::Init ? lets_the_next_start() : ready},
          {"started", started},
          {"restartCount", lost ? runs : std::max(runs - 1, 0)},
          {"state", current},
          {"lastState", previous != nullptr ? ended_state(pod, *previous) : Json()}};
}

}  // namespace rootward::testing
