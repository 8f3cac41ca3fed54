#include "pod_model.hpp"

#include <algorithm>
#include <utility>

#include "rootward/kube/detail/strings.hpp"
#include "rootward/testing/images.hpp"

namespace rootward::testing {
namespace {

using detail::concat;
using detail::in_quotes;
using Role = Container::Role;
using State = Container::State;
using namespace std::chrono_literals;

constexpr Duration kRetryPause = 250ms;
constexpr int kCrashes = 4;  // then it stays in back-off, as a real one mostly does

Duration duration_in(const Object& pod, const char* annotation, Duration fallback) {
  return parse_duration(pod.annotation(annotation).value_or("")).value_or(fallback);
}

std::string shown(const Object& pod, Time time) {
  return format_time(time - duration_in(pod, annotations::kBackdate, 0s));
}

bool is_released(const Object& pod) {
  return pod.annotation(annotations::kReleased) == "true";
}

Time fail_to_pull(Container& container, Time now, std::string_view code, std::string_view cause) {
  const auto image = in_quotes(container.image);
  const auto error = concat("rpc error: code = ", code, " desc = failed to pull and unpack image ",
                            image, ": failed to resolve reference ", image, ": ", cause);
  if (container.reason == "ImagePullBackOff") return kNever;
  if (container.reason != "ErrImagePull") {
    container.note(false, "Pulling", "Pulling image " + image);
    container.note(true, "Failed", concat("Failed to pull image ", image, ": ", error));
    container.note(true, "Failed", "Error: ErrImagePull");
    container.wait("ErrImagePull", error);
    container.next_try = now + kRetryPause;
  }
  if (now < container.next_try) return container.next_try;
  container.note(false, "BackOff", "Back-off pulling image " + image);
  container.note(true, "Failed", "Error: ImagePullBackOff");
  container.wait("ImagePullBackOff",
                 concat("Back-off pulling image ", image, ": ErrImagePull: ", error));
  return kNever;
}

Time fail_to_create(Container& container, std::string_view reason, const std::string& message) {
  if (container.reason != reason) container.note(true, "Failed", "Error: " + message);
  container.wait(reason, message);
  return kNever;
}

void start_simulated(Container& container, const Object& pod, Time now, std::string_view outcome) {
  if (container.state != State::Running) container.start(now);
  container.run.simulated_log =
      pod.annotation(annotations::kLog)
          .value_or(concat("starting ", container.name, ", run ", container.runs, '\n', outcome));
}

Time exit_at_once(Container& container, const Object& pod, Time now, int code) {
  if (container.runs >= kCrashes && container.reason == "CrashLoopBackOff") return kNever;
  if (now < container.next_try) return container.next_try;
  start_simulated(container, pod, now, code == 0 ? "done\n" : "fatal: simulated crash\n");
  container.end_and_back_off(pod, now, code, kRetryPause);
  return container.state == State::Ended ? kNever : container.next_try;
}

Time simulate(Container& container, const Object& pod, Time now, bool first) {
  const auto is = [&](const char* image) {
    return !is_released(pod) && is_image(container.image, image);
  };
  if (is(images::kUnpullable)) {
    return fail_to_pull(container, now, "NotFound", container.image + ": not found");
  }
  if (is(images::kRegistryDown)) {
    return fail_to_pull(container, now, "Unknown", "failed to do request: i/o timeout");
  }
  if (is(images::kInvalid)) {
    return fail_to_create(container, "InvalidImageName",
                          concat("Failed to apply default image tag ", in_quotes(container.image),
                                 ": invalid reference format: repository name must be lowercase"));
  }
  if (is(images::kMissingConfig)) {
    return fail_to_create(container, "CreateContainerConfigError", "secret \"absent\" not found");
  }
  if (is(images::kCrashing) ||
      (first && container.role != Role::App && is_held_by(pod, images::kCrashingInit))) {
    return exit_at_once(container, pod, now, 1);
  }
  if (is(images::kCompleting)) return exit_at_once(container, pod, now, 0);

  start_simulated(container, pod, now, "working\n");
  auto ready_at = is(images::kNeverReady) ? kNever : container.run.started;
  if (is(images::kSlow)) ready_at += duration_in(pod, annotations::kDelay, 3s);
  const bool ready = now >= ready_at;
  if (container.role == Role::Init) {
    if (ready) container.end(now, 0);
  } else {
    container.set_ready(ready, "HTTP probe failed with statuscode: 503");
  }
  return ready ? kNever : ready_at;
}

Time simulate_stopping(Container& container, const Object& pod, Time now) {
  if (is_held_by(pod, images::kNeverTerminating)) return kNever;
  const auto deadline = parse_time(pod["metadata"]["deletionTimestamp"].string_or(""));
  const bool slow = is_held_by(pod, images::kSlowToTerminate);
  if (slow && deadline && now < *deadline) return *deadline;
  container.end(now, slow ? 137 : 0);
  return kNever;
}

bool lets_the_next_start(const Container& container) {
  if (container.role == Role::Sidecar) return container.state == State::Running;
  return container.role == Role::App ||
         (container.state == State::Ended && container.run.exit_code == 0);
}

Json ended_state(const Object& pod, const ContainerRun& run) {
  return {{"terminated",
           {{"exitCode", run.exit_code},
            {"reason", run.exit_code == 0 ? "Completed" : "Error"},
            {"startedAt", shown(pod, run.started)},
            {"finishedAt", shown(pod, run.finished)}}}};
}

Json container_status(const Object& pod, const Container& container) {
  Json state{{"waiting", {{"reason", container.reason}, {"message", container.message}}}};
  if (container.state == State::Running) {
    state = {{"running", {{"startedAt", shown(pod, container.run.started)}}}};
  } else if (container.state == State::Ended) {
    state = ended_state(pod, container.run);
  }
  const auto* previous = container.previous_run();
  return {
      {"name", container.name},
      {"image", container.image},
      {"imageID", ""},
      {"ready", container.role == Role::Init ? lets_the_next_start(container) : container.ready},
      {"started", container.state == State::Running},
      {"restartCount", std::max(container.runs - 1, 0)},
      {"state", state},
      {"lastState", previous != nullptr ? ended_state(pod, *previous) : Json()}};
}

}  // namespace

void Container::start(Time now, std::shared_ptr<const Process> process) {
  run_before = std::exchange(run, {.started = now, .process = std::move(process)});
  ++runs;
  state = State::Running;
  reason.clear();
  message.clear();
  failed_probes = 0;
  note(false, "Pulled",
       concat("Container image ", in_quotes(image), " already present on machine"));
  note(false, "Created", "Created container: " + name);
  note(false, "Started", "Started container " + name);
}

void Container::end(Time now, int exit_code) {
  state = State::Ended;
  ready = false;
  run.finished = now;
  run.exit_code = exit_code;
}

void Container::end_and_back_off(const Object& pod, Time now, int exit_code, Duration pause) {
  end(now, exit_code);
  const auto policy = pod["spec"]["restartPolicy"].string_or("Always");
  const bool restarts = role == Role::Sidecar || (policy != "Never" && exit_code != 0) ||
                        (policy == "Always" && role == Role::App);
  if (!restarts || pod.deleting()) return;
  const auto where = concat(pod.name(), '_', pod.ns(), '(', pod.uid(), ')');
  wait("CrashLoopBackOff", concat("back-off ", format_duration(pause),
                                  " restarting failed container=", name, " pod=", where));
  note(true, "BackOff", concat("Back-off restarting failed container ", name, " in pod ", where));
  next_try = now + pause;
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
    note(true, "Unhealthy", concat("Readiness probe failed: ", probe_failure));
}

void Container::note(bool warning, std::string_view why, std::string details) {
  events.push_back(
      {warning, std::string(why), std::move(details),
       concat(role == Role::App ? "spec.containers{" : "spec.initContainers{", name, '}')});
}

const ContainerRun* Container::previous_run() const {
  if (state == State::Waiting) return runs > 0 ? &run : nullptr;
  return runs > 1 ? &run_before : nullptr;
}

bool is_image(std::string_view image, std::string_view wanted) {
  return image.substr(0, image.find_first_of(":@")) == wanted;
}

bool is_held_by(const Object& pod, std::string_view image) {
  for (const char* list : {"initContainers", "containers"}) {
    for (const auto& spec : pod["spec"][list].items()) {
      if (is_image(spec["image"].string_or(""), image)) return !is_released(pod);
    }
  }
  return false;
}

Time PodModel::advance(const Object& pod, Time now, const ProcessStep& step_process) {
  const auto& inits = pod["spec"]["initContainers"];
  const auto& apps = pod["spec"]["containers"];
  if (!started_) started_ = now;
  containers_.resize(inits.size() + apps.size());

  const bool stopping = pod.deleting() || phase(pod) == "Succeeded" || phase(pod) == "Failed";
  bool may_start = true;
  Time next = kNever;
  for (std::size_t index = 0; index < containers_.size(); ++index) {
    const bool is_init = index < inits.size();
    const auto& spec = is_init ? inits[index] : apps[index - inits.size()];
    auto& container = containers_[index];
    if (const auto image = spec["image"].string_or(""); container.name.empty()) {
      container.name = spec["name"].string_or("");
      container.image = image;
      if (is_init) container.role = spec["restartPolicy"] == "Always" ? Role::Sidecar : Role::Init;
      container.wait(inits.empty() ? "ContainerCreating" : "PodInitializing", "");
    } else if (container.image != image && !container.run.process) {
      container.image = image;
      if (container.state == State::Running) container.end_and_back_off(pod, now, 137, 0s);
    }

    const bool running = container.state == State::Running;
    if (stopping && running && !std::exchange(container.asked_to_stop, true)) {
      container.note(false, "Killing", "Stopping container " + container.name);
    }
    if (running ||
        (container.state == State::Waiting && !stopping && (may_start || container.runs > 0))) {
      if (is_image(container.image, images::kProcess)) {
        next = std::min(next, step_process(container, spec));
      } else {
        next = std::min(next, stopping ? simulate_stopping(container, pod, now)
                                       : simulate(container, pod, now, index == 0));
      }
    }
    may_start = may_start && lets_the_next_start(container);
  }
  return next;
}

bool PodModel::stopped() const {
  return std::none_of(containers_.begin(), containers_.end(),
                      [](const Container& each) { return each.state == State::Running; });
}

std::string PodModel::phase(const Object& pod) const {
  bool all_began = true;
  bool all_ended = true;
  bool failed = false;
  for (const auto& container : containers_) {
    const bool ended = container.state == State::Ended;
    if (container.role == Role::Init && ended && container.run.exit_code != 0) return "Failed";
    if (container.role != Role::App) continue;
    all_began = all_began && container.runs > 0;
    all_ended = all_ended && ended;
    failed = failed || !ended || container.run.exit_code != 0;
  }
  if (all_ended || (pod.deleting() && stopped())) return failed ? "Failed" : "Succeeded";
  return all_began ? "Running" : "Pending";
}

// The condition holds if there is no reason why not.
Json PodModel::condition(const Object& pod, Time now, const std::string& type,
                         std::string_view reason, std::string_view message) {
  const bool holds = reason.empty();
  auto& [held, since] = transitions_.try_emplace(type, holds, now).first->second;
  if (std::exchange(held, holds) != holds) since = now;
  return {{"type", type},
          {"status", holds ? "True" : "False"},
          {"lastTransitionTime", shown(pod, since)},
          {"reason", holds ? Json(nullptr) : Json(reason)},
          {"message", holds ? Json(nullptr) : Json(message)}};
}

Json PodModel::unschedulable_status(const Object& pod, Time now, std::string_view message) {
  return {
      {"conditions", Json::array({condition(pod, now, "PodScheduled", "Unschedulable", message)})}};
}

Json PodModel::status(const Object& pod, Time now) {
  Json status{{"phase", phase(pod)},
              {"hostIP", "127.0.0.1"},
              {"podIP", ip_},
              {"podIPs", Json::array({{{"ip", ip_}}})},
              {"startTime", shown(pod, started_.value_or(now))}};
  std::vector<std::string> incomplete;
  std::vector<std::string> unready;
  for (const auto& container : containers_) {
    status.edit(container.role == Role::App ? "containerStatuses" : "initContainerStatuses")
        .push_back(container_status(pod, container));
    if (!lets_the_next_start(container)) incomplete.push_back(container.name);
    if (container.role != Role::Init && !container.ready) unready.push_back(container.name);
  }
  if (containers_.back().runs > 0) incomplete.clear();  // a sidecar's restart undoes nothing

  const auto unless_any = [&](const char* type, const char* reason, const char* adjective,
                              const std::vector<std::string>& names) {
    return condition(
        pod, now, type, names.empty() ? "" : reason,
        concat("containers with ", adjective, " status: [", detail::join(names, " "), ']'));
  };
  const char* why = status["phase"] == "Succeeded" ? "PodCompleted" : "ContainersNotReady";
  const auto& gates = pod["spec"]["readinessGates"].items();
  const bool gated = std::any_of(gates.begin(), gates.end(), [&](const Json& gate) {
    return pod.condition(gate["conditionType"].string_or(""))["status"] != "True";
  });
  status.set("conditions",
             Json::array({
                 condition(pod, now, "PodScheduled", ""),
                 condition(pod, now, "PodReadyToStartContainers", ""),
                 unless_any("Initialized", "ContainersNotInitialized", "incomplete", incomplete),
                 unless_any("ContainersReady", why, "unready", unready),
                 gated && unready.empty() ? condition(pod, now, "Ready", "ReadinessGatesNotReady")
                                          : unless_any("Ready", why, "unready", unready),
             }));
  return status;
}

std::vector<PodEvent> PodModel::take_events() {
  std::vector<PodEvent> events;
  for (auto& container : containers_) {
    for (auto& event : std::exchange(container.events, {})) events.push_back(std::move(event));
  }
  return events;
}

}  // namespace rootward::testing
