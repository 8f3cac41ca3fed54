// What is cached of a Pod that is not well. Values.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rootward/rollout/detail/compact_types.hpp"

namespace rootward::rollout::detail {

// What a Pod shows, the gravest first. causes/symptom_table.cpp has a row for each.
enum class Symptom : std::uint8_t {
  // A container cannot start.
  InvalidImageName,
  NeverPulled,
  WrongPlatform,
  ShortName,
  Unsigned,
  MissingImage,
  PullDenied,
  RegistryUnavailable,
  RateLimited,
  NodeDiskFull,
  UnreadableImage,
  PullError,
  BadConfig,
  CreateError,
  NodeHookError,
  // It ends.
  OutOfMemory,
  WrongExecutable,
  CannotExecute,
  PostStartHook,
  LivenessKill,
  StartupKill,
  KilledWithProbe,
  Killed,
  ExitsCleanly,
  Crash,
  // The kubelet ended the Pod.
  Rejected,
  OverStorageLimit,
  // Only a timeout can tell that these will not pass.
  Unschedulable,
  AwaitingNode,
  SchedulingGate,
  Terminating,
  NodeLost,
  VolumeError,
  SandboxError,
  InitRunning,
  Waiting,
  NotPlaced,
  NodeSilent,
  ReadinessGate,
  ProbeFailing,
  Starting,
  NotReady,
  // The Pod cannot be created.
  OverQuota,
  CreateRefused,
  None,
};

// A container's run that ended by its own doing, and not with its node.
struct Run {
  Stamp started{};  // unknown if it never did
  Stamp finished{};
  int exit_code = 0;
  Symptom symptom = Symptom::Crash;
  std::string reason{};
  std::string start_error{};          // the runtime's words
  std::string termination_message{};  // the program's, so it may hold secrets

  Duration length() const {
    return started && finished > started
               ? std::chrono::floor<Duration>(finished.time() - started.time())
               : Duration();
  }
  bool operator==(const Run&) const = default;
};

enum class ContainerState : std::uint8_t { Waiting, Running, Terminated };

struct ContainerTrouble {
  std::string name{};
  bool init = false;
  bool ready = false;
  ContainerState state = ContainerState::Waiting;
  Symptom symptom = Symptom::Waiting;  // of the state alone
  bool bare_back_off = false;          // before 1.32, a pull's back-off does not say what failed
  std::string reason{};                // of the state
  std::string message{};
  std::string hook_output{};
  Stamp running_since{};
  Duration startup_budget{};  // zero unless its startup probe has yet to pass

  int ended_runs = 0;   // in the Pod's whole life
  Duration back_off{};  // the longest that the kubelet is known to hold it back
  std::optional<Run> last_run{};

  bool operator==(const ContainerTrouble&) const = default;
};

struct PodTrouble {
  Symptom symptom = Symptom::NotReady;  // if no container is at fault
  std::string reason{};
  std::string message{};
  std::string node{};
  Stamp last_step{};          // towards running: it was placed, or a container before these started
  Stamp last_transition{};    // of any condition; when it ended, if it has
  Stamp all_running_since{};  // unknown unless every container runs
  // Those that are not ready or have just crashed, init containers first.
  std::vector<ContainerTrouble> containers{};

  bool operator==(const PodTrouble&) const = default;
};

}  // namespace rootward::rollout::detail
