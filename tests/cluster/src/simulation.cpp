#include "simulation.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cstdlib>

#include "rootward/base/strings.hpp"
#include "rootward/testing/images.hpp"
#include "steering.hpp"

namespace rootward::testing {
namespace {

using Role = Container::Role;
using State = Container::State;
using namespace std::chrono_literals;

constexpr Duration kForEver = 24h * 3650;
// A program that crashes at once gets through its first restarts quickly, so that tests need not
// wait. Then it stays in back-off, as a real one mostly does.
constexpr Duration kQuickPause = 250ms;
constexpr int kQuickCrashes = 4;

// What the program does in one run. The durations count from the run's start.
struct Program {
  Duration starts_after{};  // it passes a startup probe
  Duration ready_after{};   // it passes a readiness probe
  bool alive = true;        // it passes a liveness probe
  Duration exits_after = kForEver;
  int exit_code = 0;
  bool restarts_quickly = false;

  bool is_healthy() const { return alive && exits_after == kForEver && starts_after == 0s; }
};

Program program_of(const Container& container, const Object& pod, bool first) {
  const auto is = [&](const char* image) {
    return !is_released(pod) && is_image(container.image, image);
  };
  const auto inits_as = [&](const char* image) {
    return first && container.role != Role::App && is_held_by(pod, image);
  };
  const auto delay = delay_of(pod);
  if (is(images::kCrashing) || inits_as(images::kCrashingInit)) {
    return {.exits_after = 0s, .exit_code = 1, .restarts_quickly = true};
  }
  if (is(images::kCrashingLater)) {
    return {.exits_after = container.crashes == 0 ? delay : 0s,
            .exit_code = 1,
            .restarts_quickly = true};
  }
  if (is(images::kCompleting)) return {.exits_after = 0s, .restarts_quickly = true};
  if (is(images::kExiting)) return {.ready_after = kForEver, .exits_after = delay, .exit_code = 1};

  Program program;
  if (is(images::kSlow) || is(images::kSlowStart) || inits_as(images::kSlowInit)) {
    program.ready_after = delay;
  }
  if (is(images::kSlowStart)) program.starts_after = delay;
  program.alive = !is(images::kKilledByLiveness);
  if (!program.alive || is(images::kNeverReady) || is(images::kOverStorageLimit)) {
    program.ready_after = kForEver;
  }
  if (container.role == Role::Init) program.exits_after = program.ready_after;
  return program;
}

Duration seconds_in(const Json& probe, const char* field) {
  return std::chrono::seconds(probe[field].int_or(0));
}

// How long a container that never passes this probe may run.
Duration budget_of(const Json& probe) {
  const auto retries = probe["failureThreshold"].int_or(3) - 1;
  return std::max<Duration>(
      seconds_in(probe, "initialDelaySeconds") + retries * seconds_in(probe, "periodSeconds"), 1s);
}

// Writes a failing probe's Event once in each period, and returns when the next is due.
Time fail_probe(Container& container, const Object& pod, Time now, const char* type,
                const Json& probe) {
  const auto first = container.run.started + seconds_in(probe, "initialDelaySeconds");
  container.next_try = std::max(container.next_try, first);
  if (now < container.next_try) return container.next_try;
  container.note(true, "Unhealthy",
                 fmt::format("{} probe failed: {}", type,
                             pod.annotation(annotations::kProbeOutput)
                                 .value_or("HTTP probe failed with statuscode: 503")));
  return container.next_try = now + std::max<Duration>(seconds_in(probe, "periodSeconds"), 1s);
}

// A kubelet restarts a container without a back-off the first time.
std::optional<Duration> back_off_of(const Container& container, const Object& pod,
                                    const Program& program) {
  if (program.restarts_quickly) {
    return pause_of(pod, container.crashes < kQuickCrashes ? kQuickPause : Duration(5min));
  }
  if (container.crashes <= 1) return std::nullopt;
  return pause_of(pod, doubling_pause(container.crashes - 1));
}

// The status shows the ended run for a moment, and the back-off only after that.
Time await_restart(Container& container, const Object& pod, Time now, const Program& program) {
  const auto pause = back_off_of(container, pod, program);
  if (!pause || !container.reason.empty()) return container.next_try;
  const Time noticed =
      container.run.finished + (program.restarts_quickly ? 0s : std::min<Duration>(*pause / 2, 1s));
  if (now < noticed) return noticed;
  container.back_off(pod, *pause);
  return container.next_try;
}

Time finish_run(Container& container, const Object& pod, const Json& spec, Time now,
                const Program& program, bool killed) {
  const bool faulty = killed || program.exit_code != 0;
  const auto own_code = faulty ? pod.annotation(annotations::kExitCode) : std::nullopt;
  container.end(now, own_code ? static_cast<int>(std::strtol(own_code->c_str(), nullptr, 10))
                              : program.exit_code);
  auto& run = container.run;
  if (!killed && !pod.annotation(annotations::kLog)) {
    run.simulated_log = fmt::format("starting {}, run {}\n{}", container.name, container.runs,
                                    faulty ? "fatal: simulated crash\n" : "done\n");
  }
  const bool from_log =
      spec["terminationMessagePolicy"] == "FallbackToLogsOnError" && run.exit_code != 0;
  if (faulty) {
    run.termination_message = pod.annotation(annotations::kTerminationMessage)
                                  .value_or(from_log ? run.simulated_log : "");
  }
  if (!container.restarts(pod)) return kNever;
  ++container.crashes;
  container.wait("", "");
  container.next_try = now + back_off_of(container, pod, program).value_or(kQuickPause);
  return await_restart(container, pod, now, program);
}

Time keep_running(Container& container, const Object& pod, const Json& spec, Time now,
                  const Program& program) {
  const Time began = container.run.started;
  const Time exits = began + program.exits_after;
  if (now >= exits) return finish_run(container, pod, spec, now, program, false);
  const auto fail_until_killed = [&](const char* type, const Json& probe, Time passes) {
    const Time next_probe = fail_probe(container, pod, now, type, probe);
    const Time killed = began + budget_of(probe);
    if (now < killed) return std::min({next_probe, killed, passes, exits});
    container.note(false, "Killing",
                   fmt::format("Container {} failed {} probe, will be restarted", container.name,
                               detail::lowercase(type)));
    return finish_run(container, pod, spec, now, program, true);
  };

  const auto& startup = spec["startupProbe"];
  const Time starts =
      began + std::max(program.starts_after, seconds_in(startup, "initialDelaySeconds"));
  container.started = startup.is_null() || now >= starts;
  if (!container.started) return fail_until_killed("Startup", startup, starts);

  const auto& readiness = spec["readinessProbe"];
  const Time passes =
      began + std::max(program.ready_after, seconds_in(readiness, "initialDelaySeconds"));
  container.ready = container.role != Role::Init && (readiness.is_null() || now >= passes);
  if (const auto& liveness = spec["livenessProbe"]; !program.alive && !liveness.is_null()) {
    return fail_until_killed("Liveness", liveness, kNever);
  }
  if (readiness.is_null() || container.ready) return exits;
  return std::min({fail_probe(container, pod, now, "Readiness", readiness), passes, exits});
}

}  // namespace

Time simulate(Container& container, const Object& pod, const Json& spec, Time now, bool first) {
  const auto program = program_of(container, pod, first);
  if (container.state != State::Running) {
    if (const auto next = simulate_creation(container, pod, now)) return *next;
    if (!program.is_healthy() && !is_released(pod) && now < container.next_try) {
      return await_restart(container, pod, now, program);
    }
    container.start(now);
    container.next_try = now;
    container.run.simulated_log = pod.annotation(annotations::kLog)
                                      .value_or(fmt::format("starting {}, run {}\nworking\n",
                                                            container.name, container.runs));
  }
  return keep_running(container, pod, spec, now, program);
}

Time simulate_stopping(Container& container, const Object& pod, Time now) {
  if (is_held_by(pod, images::kNeverTerminating)) return kNever;
  const auto deadline = parse_time(pod["metadata"]["deletionTimestamp"].string_or(""));
  const bool slow = is_held_by(pod, images::kSlowToTerminate);
  if (slow && deadline && now < *deadline) return *deadline;
  container.end(now, slow ? 137 : 0);
  return kNever;
}

}  // namespace rootward::testing
