// What a kubelet knows of one Pod, and the status and Events that follow from it. It does no I/O:
// the Pod and the time go in. One thread at a time.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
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
  std::string field_path{};  // of the container; empty for the scheduler's Events
};

struct ContainerRun {
  Time started{};
  Time finished{};
  int exit_code = 0;
  std::string simulated_log{};
  std::shared_ptr<const Process> process{};

  std::string output() const { return process ? process->out() : simulated_log; }
};

struct Container {
  enum class Role { Init, Sidecar, App };
  enum class State { Waiting, Running, Ended };

  // The steps of its life. Each queues the Events that a kubelet would write.
  void start(Time now, std::shared_ptr<const Process> process = {});
  void end(Time now, int exit_code);
  void end_and_back_off(const Object& pod, Time now, int exit_code, Duration pause);
  void wait(std::string_view why, std::string_view details);
  void set_ready(bool value, std::string_view probe_failure = {});
  void note(bool warning, std::string_view why, std::string details);

  // The run that lastState and `kubectl logs --previous` show, or null.
  const ContainerRun* previous_run() const;

  std::string name{};
  std::string image{};
  Role role = Role::App;
  State state = State::Waiting;
  std::string reason{};  // of waiting
  std::string message{};
  int runs = 0;
  ContainerRun run{};  // the latest
  ContainerRun run_before{};
  bool ready = false;
  int failed_probes = 0;
  bool asked_to_stop = false;
  bool signalled = false;
  Time next_try{};  // of starting, or of probing
  std::vector<PodEvent> events{};
};

// Whether `image` is one of images.hpp, with any tag or digest.
bool is_image(std::string_view image, std::string_view wanted);
// Whether a container has that image, and the Pod has not been released.
bool is_held_by(const Object& pod, std::string_view image);

// Moves a container of images::kProcess along, and returns when to look at it again.
using ProcessStep = std::function<Time(Container&, const Json& spec)>;

class PodModel {
 public:
  explicit PodModel(std::string ip) : ip_(std::move(ip)) {}

  // For a bound Pod. Returns when it will next change by itself, or Time::max().
  Time advance(const Object& pod, Time now, const ProcessStep& step_process);
  bool stopped() const;  // no container runs

  // Each is a strategic merge patch of the Pod's status.
  Json status(const Object& pod, Time now);
  Json unschedulable_status(const Object& pod, Time now, std::string_view message);

  std::vector<PodEvent> take_events();
  const std::vector<Container>& containers() const { return containers_; }
  const std::string& ip() const { return ip_; }

 private:
  Json condition(const Object& pod, Time now, const std::string& type, std::string_view reason,
                 std::string_view message = {});
  std::string phase(const Object& pod) const;

  std::string ip_;
  std::optional<Time> started_;
  std::vector<Container> containers_;  // init containers first
  std::map<std::string, std::pair<bool, Time>> transitions_;
};

}  // namespace rootward::testing
