// What a kubelet knows of one Pod, and the status and Events that follow from it. It does no I/O:
// the Pod and the time go in. One thread at a time.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "container.hpp"
#include "pod_failures.hpp"
#include "rootward/testing/cluster.hpp"

namespace rootward::testing {

// Moves a container of images::kProcess along, and returns when to look at it again.
using ProcessStep = std::function<Time(Container&, const Json& spec)>;

class PodModel {
 public:
  explicit PodModel(std::string ip) : ip_(std::move(ip)) {}

  // For a bound Pod. Returns when it will next change by itself, or Time::max().
  Time advance(const Object& pod, Time now, const ProcessStep& step_process);
  void reboot(const Object& pod, Time now, const RebootOptions& options);
  bool stopped() const;  // no container runs

  // Each is a strategic merge patch of the Pod's status.
  Json status(const Object& pod, Time now);
  Json unschedulable_status(const Object& pod, Time now, std::string_view message);
  Json lost_status(const Object& pod, Time now);  // as the node controller writes it

  std::vector<PodEvent> take_events();
  const std::vector<Container>& containers() const { return containers_; }
  const std::string& ip() const { return ip_; }

 private:
  // Each returns when to look again if the Pod can go no further, and else nothing.
  std::optional<Time> admit(const Object& pod, Time now);
  std::optional<Time> mount_volumes(const Object& pod, Time now);

  void read_containers(const Object& pod, Time now);
  Time run_containers(const Object& pod, Time now, const ProcessStep& step_process);
  void evict(Time now, PodFailure failure);
  Json conditions(const Object& pod, Time now);
  Json condition(const Object& pod, Time now, const std::string& type, bool holds,
                 std::string_view reason = {}, std::string_view message = {});
  std::string phase(const Object& pod) const;

  std::string ip_;
  std::optional<Time> started_;
  bool has_sandbox_ = false;
  Time node_back_{};  // after a reboot
  std::optional<Time> next_mount_timeout_;
  std::optional<PodFailure> failure_;
  std::vector<Container> containers_;  // init containers first; empty until it is admitted
  std::vector<PodEvent> events_;
  std::map<std::string, std::pair<bool, Time>> transitions_;
};

}  // namespace rootward::testing
