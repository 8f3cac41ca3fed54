// From a container's status and spec to the model.
#include "kinds/decode/pod_record.hpp"

namespace rootward::rollout::detail {
namespace {

using namespace std::chrono_literals;
using std::chrono::seconds;

// Twice the kubelet's longest back-off. After a longer pause, something else restarted it.
constexpr auto kLongestRestart = 10min;
// No limit calls such a run short, so a container that is ready again need not keep it.
constexpr auto kLongRun = 1h;

const ContainerSpec* spec_of(const ContainerStatus& status, bool init, const PodRecord& pod) {
  for (const ContainerSpec& spec : init ? pod.spec.init_containers : pod.spec.containers) {
    if (spec.name == status.name) return &spec;
  }
  return nullptr;
}

seconds setting(std::int64_t value, int otherwise) {
  constexpr int kLongest = 1'000'000;  // so that products cannot overflow
  return seconds(value > 0 ? std::min(counter(value), kLongest) : otherwise);
}

// How long a container runs if the probe never passes: the first try falls within one period.
std::pair<seconds, seconds> time_allowed_by(const Probe& probe) {
  const seconds period = setting(probe.period, 10);
  const auto tries = setting(probe.failure_threshold, 3).count();
  const seconds delay = setting(probe.initial_delay, 0);
  return {delay + period * (tries - 1),
          delay + std::max(period, setting(probe.timeout, 1)) * tries};
}

bool ran_out_of(const std::optional<Probe>& probe, const Run& run, const PodRecord& pod) {
  if (!probe) return false;
  const auto [least, most] = time_allowed_by(*probe);
  const seconds stopping = run.exit_code == 137 ? setting(pod.spec.termination_grace, 0) : 0s;
  return run.length() + 1s >= least && run.length() <= most + stopping + 3s;
}

Symptom symptom_of_run(const Run& run, const ContainerSpec* spec, const PodRecord& pod) {
  if (run.reason == "OOMKilled") return Symptom::OutOfMemory;
  if (mentions(run.start_error + run.termination_message, "exec format error")) {
    return Symptom::WrongExecutable;
  }
  if (!run.start_error.empty() || run.exit_code == 126 || run.exit_code == 127) {
    return Symptom::CannotExecute;
  }
  // A program that handles SIGTERM exits 0.
  const bool signalled = run.exit_code == 137 || run.exit_code == 143;
  if (!signalled && run.exit_code != 0) return Symptom::Crash;
  if (spec != nullptr && ran_out_of(spec->startup, run, pod)) return Symptom::StartupKill;
  if (spec != nullptr && ran_out_of(spec->liveness, run, pod)) return Symptom::LivenessKill;
  if (!signalled) return Symptom::ExitsCleanly;
  return spec == nullptr || spec->liveness ? Symptom::KilledWithProbe : Symptom::Killed;
}

// `next` is when the kubelet took the container up again.
bool ended_by_itself(const StateDetail& run, bool must_keep_running, Stamp next) {
  const bool lost_with_node = run.reason == "Unknown" || run.reason == "ContainerStatusUnknown";
  const bool long_ago = Stamp(run.finished) && next.time() - run.finished > kLongestRestart;
  return !lost_with_node && !long_ago && (must_keep_running || run.exit_code != 0);
}

Run run_from(const StateDetail& ended, const ContainerSpec* spec, const PodRecord& pod) {
  Run run{.started = Stamp(ended.started),
          .finished = Stamp(ended.finished),
          .exit_code = static_cast<int>(ended.exit_code),
          .reason = shortened(ended.reason)};
  const bool never_ran = ended.reason == "StartError" || ended.reason == "ContainerCannotRun";
  (never_ran ? run.start_error : run.termination_message) = shortened(ended.message);
  run.symptom = symptom_of_run(run, spec, pod);
  return run;
}

// The wait before the latest start, or the one that the kubelet announces.
Duration back_off_of(const ContainerStatus& status) {
  const StateRecord& state = status.state;
  if (state.waiting) {
    const auto words = rootward::detail::split(state.waiting->message, ' ');
    return words.size() > 1 ? parse_duration(words[1]).value_or(Duration()) : Duration();
  }
  const auto& latest = state.running ? state.running : state.terminated;
  const auto& before = status.last_state.terminated;
  if (!latest || !before || !Stamp(before->finished)) return {};
  const auto pause = std::chrono::floor<Duration>(latest->started - before->finished);
  return pause > Duration() && ended_by_itself(*before, true, Stamp(latest->started)) ? pause
                                                                                      : Duration();
}

void read_waiting(const StateDetail& waiting, ContainerTrouble& trouble) {
  // Some kubelets put a whole error where its reason belongs.
  const std::size_t colon = std::min(waiting.reason.find(':'), waiting.reason.size());
  const std::string reason = waiting.reason.substr(0, colon);
  trouble.symptom = symptom_of_waiting(reason, waiting.message);
  trouble.bare_back_off = reason == "ImagePullBackOff" && trouble.symptom == Symptom::PullError &&
                          !rootward::detail::contains(waiting.message, "\": ");
  const bool hook = trouble.symptom == Symptom::PostStartHook;
  trouble.reason = shortened(hook ? reason : waiting.reason);
  (hook ? trouble.hook_output : trouble.message) =
      shortened(hook ? waiting.reason.substr(colon) + waiting.message : waiting.message);
  if (!trouble.last_run) return;
  if (hook) trouble.last_run->symptom = Symptom::PostStartHook;
  // It alternates with CrashLoopBackOff, and the run says the same.
  if (reason == "RunContainerError") trouble.symptom = Symptom::Waiting;
}

}  // namespace

std::optional<ContainerTrouble> project_container(const ContainerStatus& status, bool init,
                                                  const PodRecord& pod, Stamp last_transition) {
  const StateRecord& state = status.state;
  const auto& ended = state.terminated ? state.terminated : status.last_state.terminated;
  if (status.ready && !(state.running && ended)) return {};

  const ContainerSpec* spec = spec_of(status, init, pod);
  const bool keeps_running =
      init ? spec != nullptr && spec->restart_policy == "Always" : !pod.spec.runs_once();
  if (!keeps_running && state.terminated && state.terminated->exit_code == 0) return {};

  ContainerTrouble trouble{.name = status.name, .init = init, .ready = status.ready};
  if (state.running) trouble.running_since = Stamp(state.running->started);
  const bool backing_off = state.waiting && state.waiting->reason == "CrashLoopBackOff";
  if (ended &&
      (backing_off || ended_by_itself(*ended, keeps_running,
                                      state.running ? trouble.running_since : last_transition))) {
    trouble.last_run = run_from(*ended, spec, pod);
    trouble.ended_runs = counter(counter(status.restarts) + std::int64_t{state.running ? 0 : 1});
    trouble.back_off = back_off_of(status);
  }
  if (status.ready && (!trouble.last_run || trouble.last_run->length() >= kLongRun)) return {};

  if (state.running) {
    trouble.state = ContainerState::Running;
    trouble.symptom = status.ready             ? Symptom::None
                      : keeps_running || !init ? Symptom::ProbeFailing
                                               : Symptom::InitRunning;
    if (!status.ready && spec != nullptr && spec->startup && !status.started.value_or(false)) {
      trouble.symptom = Symptom::Starting;
      trouble.startup_budget = time_allowed_by(*spec->startup).second;
    }
  } else if (state.terminated) {
    trouble.state = ContainerState::Terminated;
    trouble.reason = shortened(state.terminated->reason);
  } else if (state.waiting) {
    read_waiting(*state.waiting, trouble);
  }
  return trouble;
}

}  // namespace rootward::rollout::detail
