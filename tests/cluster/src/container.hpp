// What a kubelet knows of one container, and its status. One thread at a time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rootward/kube/object.hpp"
#include "rootward/testing/process.hpp"

namespace rootward::testing {

inline constexpr Time kNever = Time::max();

struct PodEvent {
  bool warning = false;
  std::string reason{};
  std::string message{};
  std::string field_path{};  // of the container, if it is about one
  std::string component = "kubelet";
};

struct ContainerRun {
  // A reboot leaves the runtime unsure of how a run ended, or without any record of it.
  enum class Ending { Exit, Reboot, Lost };

  Time started{};
  Time finished{};
  int exit_code = 0;
  Ending ending = Ending::Exit;
  std::string termination_message{};
  std::string simulated_log{};
  std::shared_ptr<const Process> process{};

  std::string output() const { return process ? process->out() : simulated_log; }
};

// The tries to start a container since it last ran, or since its image changed.
struct Attempts {
  enum class Step { None, Pulling, Failed, BackingOff, Pulled };

  Step step = Step::None;
  Time next_step{};
  int failed_pulls = 0;
};

struct Container {
  enum class Role { Init, Sidecar, App };
  enum class State { Waiting, Running, Ended };

  // The steps of its life. Each queues the Events that a kubelet would write.
  void start(Time now, std::shared_ptr<const Process> process = {});
  void end(Time now, int exit_code);
  void kill(Time now, int exit_code);  // ends it, and its process, if it runs
  void end_and_back_off(const Object& pod, Time now, int exit_code, Duration pause);
  void back_off(const Object& pod, Duration pause);
  // With no reason, its status goes on showing the run that has ended.
  void wait(std::string_view why, std::string_view details);
  void set_ready(bool value, std::string_view probe_failure = {});
  void note(bool warning, std::string_view why, std::string details);

  // Whether the restart policy asks for another run after the latest.
  bool restarts(const Object& pod) const;
  bool lets_the_next_start() const;
  // The run that lastState and `kubectl logs --previous` show, or null.
  const ContainerRun* previous_run() const;
  Json status(const Object& pod) const;

  std::string name{};
  std::string image{};
  Role role = Role::App;
  State state = State::Waiting;
  std::string reason{};  // of waiting
  std::string message{};
  Attempts attempts{};
  int runs = 0;
  int crashes = 0;     // since its node started
  ContainerRun run{};  // the latest
  ContainerRun run_before{};
  bool in_sandbox = false;  // it has run since its node started
  bool started = false;     // it runs, and has passed any startup probe
  bool ready = false;
  int failed_probes = 0;
  bool asked_to_stop = false;
  bool signalled = false;
  Time next_try{};  // of starting, or of probing
  std::vector<PodEvent> events{};
};

}  // namespace rootward::testing
