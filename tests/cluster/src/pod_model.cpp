#include "pod_model.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include "rootward/base/strings.hpp"
#include "rootward/testing/images.hpp"
#include "simulation.hpp"
#include "steering.hpp"

namespace rootward::testing {
namespace {

using Role = Container::Role;
using State = Container::State;
using namespace std::chrono_literals;

// A ReplicaSet replaces a rejected Pod at once, and here no rate limit would slow the two down.
constexpr Duration kRejectionPause = 500ms;

const Json& spec_of(const Object& pod, std::size_t index) {
  const auto& inits = pod["spec"]["initContainers"];
  return index < inits.size() ? inits[index] : pod["spec"]["containers"][index - inits.size()];
}

const char* first_waiting_reason(const Object& pod) {
  return pod["spec"]["initContainers"].empty() ? "ContainerCreating" : "PodInitializing";
}

std::string unmet_readiness_gates(const Object& pod) {
  std::vector<std::string> unmet;
  for (const auto& gate : pod["spec"]["readinessGates"].items()) {
    const auto type = gate["conditionType"].string_or("");
    const auto status = pod.condition(type)["status"].string_or("");
    const auto which = "pod readiness gate " + detail::in_quotes(type);
    if (status.empty()) {
      unmet.push_back(fmt::format("corresponding condition of {} does not exist.", which));
    } else if (status != "True") {
      unmet.push_back(fmt::format("the status of {} is not \"True\", but {}", which, status));
    }
  }
  return detail::join(unmet, ", ");
}

}  // namespace

Time PodModel::advance(const Object& pod, Time now, const ProcessStep& step_process) {
  if (!started_) started_ = now;
  if (failure_) return kNever;
  if (const auto next = admit(pod, now)) return *next;
  read_containers(pod, now);

  auto eviction = requested_eviction(pod);
  const Time full = is_held_by(pod, images::kOverStorageLimit) ? *started_ + delay_of(pod) : kNever;
  if (now >= full) eviction = storage_eviction(pod);
  if (eviction) {
    evict(now, std::move(*eviction));
    return kNever;
  }
  if (!pod.deleting()) {
    if (now < node_back_) return node_back_;
    if (const auto next = mount_volumes(pod, now)) return *next;
    has_sandbox_ = true;
  }
  return std::min(full, run_containers(pod, now, step_process));
}

std::optional<Time> PodModel::admit(const Object& pod, Time now) {
  auto rejection = containers_.empty() ? rejection_of(pod) : std::nullopt;
  if (!rejection) return std::nullopt;
  const Time due = started_.value_or(now) + pause_of(pod, kRejectionPause);
  if (now < due) return due;
  events_.push_back({true, rejection->reason, rejection->message});
  failure_ = {rejection->reason, "Pod was rejected: " + rejection->message};
  return kNever;
}

std::optional<Time> PodModel::mount_volumes(const Object& pod, Time now) {
  if (has_sandbox_ || !is_held_by(pod, images::kMultiAttach)) return std::nullopt;
  if (!next_mount_timeout_) {
    events_.push_back({.warning = true,
                       .reason = "FailedAttachVolume",
                       .message = "Multi-Attach error for volume \"pvc-data\" Volume is already "
                                  "exclusively attached to one node and can't be attached to "
                                  "another",
                       .component = "attachdetach-controller"});
    next_mount_timeout_ = now + delay_of(pod);
  } else if (now >= *next_mount_timeout_) {
    events_.push_back({true, "FailedMount",
                       "Unable to attach or mount volumes: unmounted volumes=[data], unattached "
                       "volumes=[data], failed to process volumes=[]: timed out waiting for the "
                       "condition"});
    next_mount_timeout_ = now + pause_of(pod, 2min);
  }
  return next_mount_timeout_;
}

void PodModel::read_containers(const Object& pod, Time now) {
  const auto inits = pod["spec"]["initContainers"].size();
  containers_.resize(inits + pod["spec"]["containers"].size());
  for (std::size_t index = 0; index < containers_.size(); ++index) {
    const auto& spec = spec_of(pod, index);
    auto& container = containers_[index];
    if (const auto image = spec["image"].string_or(""); container.name.empty()) {
      container.name = spec["name"].string_or("");
      container.image = image;
      if (index < inits) {
        container.role = spec["restartPolicy"] == "Always" ? Role::Sidecar : Role::Init;
      }
      container.wait(first_waiting_reason(pod), "");
    } else if (container.image != image && !container.run.process) {
      container.image = image;
      container.attempts = {};
      container.crashes = 0;
      container.next_try = now;
      if (container.state == State::Running) container.end_and_back_off(pod, now, 137, 0s);
    }
  }
}

Time PodModel::run_containers(const Object& pod, Time now, const ProcessStep& step_process) {
  const bool stopping = pod.deleting() || phase(pod) == "Succeeded" || phase(pod) == "Failed";
  bool may_start = true;
  Time next = kNever;
  for (std::size_t index = 0; index < containers_.size(); ++index) {
    const auto& spec = spec_of(pod, index);
    auto& container = containers_[index];
    const bool running = container.state == State::Running;
    if (stopping && running && !std::exchange(container.asked_to_stop, true)) {
      container.note(false, "Killing", "Stopping container " + container.name);
    }
    if (running ||
        (container.state == State::Waiting && !stopping && (may_start || container.in_sandbox))) {
      if (is_image(container.image, images::kProcess)) {
        next = std::min(next, step_process(container, spec));
      } else {
        next = std::min(next, stopping ? simulate_stopping(container, pod, now)
                                       : simulate(container, pod, spec, now, index == 0));
      }
    }
    may_start = may_start && container.lets_the_next_start();
  }
  return next;
}

void PodModel::evict(Time now, PodFailure failure) {
  // A node that shuts down writes no Event of its own.
  if (failure.reason != "Terminated") events_.push_back({true, failure.reason, failure.message});
  for (auto& container : containers_) {
    if (container.state == State::Running) {
      container.note(false, "Killing", "Stopping container " + container.name);
    }
    container.kill(now, 137);
  }
  has_sandbox_ = false;
  failure_ = std::move(failure);
}

// The sandbox is made again, so init containers run again, and every restart count goes up.
void PodModel::reboot(const Object& pod, Time now, const RebootOptions& options) {
  if (!has_sandbox_ || phase(pod) == "Succeeded" || phase(pod) == "Failed") return;
  has_sandbox_ = false;
  node_back_ = now + options.down_for;
  started_ = started_.value_or(now) - options.uptime;
  events_.push_back(
      {false, "SandboxChanged", "Pod sandbox changed, it will be killed and re-created."});
  for (auto& container : containers_) {
    const bool was_running = container.state == State::Running;
    container.run.started -= options.uptime;
    container.run.finished -= options.uptime;
    container.kill(now, options.containers_lost ? 137 : 255);
    if (was_running) {
      container.run.ending =
          options.containers_lost ? ContainerRun::Ending::Lost : ContainerRun::Ending::Reboot;
    }
    container.in_sandbox = false;
    container.crashes = 0;
    container.next_try = now;
    const bool initialised = container.role == Role::Init && container.lets_the_next_start();
    if (container.runs > 0 && (initialised || container.restarts(pod))) {
      container.wait(was_running && options.containers_lost ? first_waiting_reason(pod) : "", "");
    }
  }
}

bool PodModel::stopped() const {
  return std::none_of(containers_.begin(), containers_.end(),
                      [](const Container& each) { return each.state == State::Running; });
}

std::string PodModel::phase(const Object& pod) const {
  if (failure_) return "Failed";
  bool all_began = true;
  bool all_ended = true;
  bool failed = false;
  for (const auto& container : containers_) {
    const bool ended = container.state == State::Ended;
    if (container.role == Role::Init && ended && container.run.exit_code != 0) return "Failed";
    if (container.role == Role::Init && container.state == State::Running) all_began = false;
    if (container.role != Role::App) continue;
    all_began = all_began && container.runs > 0;
    all_ended = all_ended && ended;
    failed = failed || !ended || container.run.exit_code != 0;
  }
  if (all_ended || (pod.deleting() && stopped())) return failed ? "Failed" : "Succeeded";
  return all_began ? "Running" : "Pending";
}

// The reason and message are shown only while the condition does not hold.
Json PodModel::condition(const Object& pod, Time now, const std::string& type, bool holds,
                         std::string_view reason, std::string_view message) {
  auto& [held, since] = transitions_.try_emplace(type, holds, now).first->second;
  if (std::exchange(held, holds) != holds) since = now;
  return {{"type", type},
          {"status", holds ? "True" : "False"},
          {"lastTransitionTime", shown(pod, since)},
          {"reason", holds || reason.empty() ? Json(nullptr) : Json(reason)},
          {"message", holds || message.empty() ? Json(nullptr) : Json(message)}};
}

Json PodModel::unschedulable_status(const Object& pod, Time now, std::string_view message) {
  return {{"conditions",
           Json::array({condition(pod, now, "PodScheduled", false, "Unschedulable", message)})}};
}

Json PodModel::lost_status(const Object& pod, Time now) {
  return {{"conditions", Json::array({condition(pod, now, "Ready", false)})}};
}

Json PodModel::conditions(const Object& pod, Time now) {
  std::vector<std::string> incomplete;
  std::vector<std::string> unready;
  for (const auto& container : containers_) {
    if (!container.lets_the_next_start()) incomplete.push_back(container.name);
    if (container.role != Role::Init && !container.ready) unready.push_back(container.name);
  }
  if (containers_.back().runs > 0) incomplete.clear();  // a sidecar's restart undoes nothing

  const auto listed = [](const char* adjective, const std::vector<std::string>& names) {
    return fmt::format("containers with {} status: [{}]", adjective, detail::join(names, " "));
  };
  const auto containers_ready = [&](const char* type) {
    if (phase(pod) == "Succeeded") return condition(pod, now, type, false, "PodCompleted");
    if (phase(pod) == "Failed") return condition(pod, now, type, false, "PodFailed");
    return condition(pod, now, type, unready.empty(), "ContainersNotReady",
                     listed("unready", unready));
  };
  const auto gates = unready.empty() ? unmet_readiness_gates(pod) : "";
  auto all = Json::array({
      condition(pod, now, "PodScheduled", true),
      condition(pod, now, "PodReadyToStartContainers", has_sandbox_),
      condition(pod, now, "Initialized", incomplete.empty(), "ContainersNotInitialized",
                listed("incomplete", incomplete)),
      containers_ready("ContainersReady"),
      gates.empty() ? containers_ready("Ready")
                    : condition(pod, now, "Ready", false, "ReadinessGatesNotReady", gates),
  });
  if (failure_ && !failure_->disruption.empty()) {
    all.push_back(condition(pod, now, "DisruptionTarget", true)
                      .set("reason", "TerminationByKubelet")
                      .set("message", failure_->disruption));
  }
  return all;
}

Json PodModel::status(const Object& pod, Time now) {
  if (containers_.empty() && !failure_) return {};  // not yet admitted or rejected
  Json status{{"phase", phase(pod)}, {"startTime", shown(pod, started_.value_or(now))}};
  if (failure_) status.set("reason", failure_->reason).set("message", failure_->message);
  if (containers_.empty()) return status;

  status.set("hostIP", "127.0.0.1");
  if (has_sandbox_) status.set("podIP", ip_).set("podIPs", Json::array({{{"ip", ip_}}}));
  for (const auto& container : containers_) {
    status.edit(container.role == Role::App ? "containerStatuses" : "initContainerStatuses")
        .push_back(container.status(pod));
  }
  return status.set("conditions", conditions(pod, now));
}

std::vector<PodEvent> PodModel::take_events() {
  auto events = std::exchange(events_, {});
  for (auto& container : containers_) {
    for (auto& event : std::exchange(container.events, {})) events.push_back(std::move(event));
  }
  return events;
}

}  // namespace rootward::testing
