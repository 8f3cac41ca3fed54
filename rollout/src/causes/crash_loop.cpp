#include "causes/crash_loop.hpp"

namespace rootward::rollout::detail {
namespace {

using namespace std::chrono_literals;

// The kubelet holds a container back for 10 s after its second exit in a row, and doubles that each
// time.
constexpr auto kPastTheThirdExit = 30s;
constexpr auto kLongestBackOff = 5min;

// A restart count lasts for the Pod's life, so it shows a loop only if that has been no longer.
bool has_always_crashed(const ContainerTrouble& container, const Run& run, const Pod& pod) {
  const Stamp end = run.finished ? run.finished : pod.ready_changed;
  return end.time() - pod.created.time() <= longest_time_for(container.ended_runs);
}

Stamp first_crash(const ContainerTrouble& container, const Run& run, const Pod& pod) {
  const Stamp start = pod.trouble->last_step;
  if (!pod.ready && pod.ready_changed < run.started) return std::max(start, pod.ready_changed);
  if (has_always_crashed(container, run, pod) || container.back_off >= kLongestBackOff)
    return start;
  // The earlier back-offs add up to about the latest.
  return run.finished ? Stamp(run.finished.time() - container.back_off) : pod.ready_changed;
}

}  // namespace

Duration longest_time_for(int runs) {
  return std::min(runs, 1'000'000) * (kLongestBackOff + 1min);
}

Duration time_to_outlast(Duration length) {
  return std::max<Duration>(10s, length + std::min<Duration>(length, 1min));
}

Crashes crashes_of(const ContainerTrouble& container, const Pod& pod, const Limits& limits,
                   Clock& clock) {
  using State = Crashes::State;
  const Run& run = container.last_run.value();
  const bool running = container.state == ContainerState::Running;
  if (run.length() >= limits.short_run) return {running ? State::Over : State::Recent};
  const Duration proof =
      std::max(time_to_outlast(run.length()), container.ready ? Duration() : limits.steady_run);
  if (running && !clock.within(container.running_since, proof)) return {};

  const Stamp since = first_crash(container, run, pod);
  if (const std::optional<Duration> grace = limits.crash_loop_grace) {
    if (!clock.elapsed(since, *grace)) return {State::WithinGrace, since};
    // A run that began inside the grace gets its chance.
    const bool late = !running || Clock(container.running_since.time()).elapsed(since, *grace);
    return {late ? State::Looping : State::WithinGrace, since};
  }
  const bool looping =
      container.ended_runs >= limits.crash_loop_runs &&
      (has_always_crashed(container, run, pod) || container.back_off >= kPastTheThirdExit ||
       (container.reason == "CrashLoopBackOff" && clock.elapsed(run.finished, kPastTheThirdExit)));
  return {looping ? State::Looping : State::Recent, since};
}

}  // namespace rootward::rollout::detail
