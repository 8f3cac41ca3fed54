// The real `rootward sidecar` as a child process, seen through its ports. Thread-safe.
#pragma once

#include <set>
#include <string>

#include "rootward/kube/detail/strings.hpp"
#include "rootward/testing/host.hpp"
#include "rootward/testing/prometheus.hpp"

namespace rootward::testing {

inline Rights sidecar_rights() {
  return {.rules = {
              {{"apps"},
               {"deployments", "statefulsets", "daemonsets", "replicasets", "controllerrevisions"},
               {"get", "list", "watch"}},
              {{""}, {"pods"}, {"list", "watch"}},
              {{"", "events.k8s.io"}, {"events"}, {"list", "watch", "create", "patch"}}}};
}

class Sidecar {
 public:
  Sidecar(const std::string& program, const std::string& kubeconfig, Duration request_timeout)
      : process_({program, "sidecar", "--kubeconfig=" + kubeconfig,
                  "--request-timeout=" + format_duration(request_timeout),
                  "--metrics-bind-address=" + metrics_, "--health-probe-bind-address=" + probes_}) {
  }

  const Process& process() const { return process_; }
  std::string log() const { return process_.err(); }
  bool ready() const { return http_get("http://" + probes_ + "/readyz").status == 200; }
  std::string scrape() const { return http_get("http://" + metrics_ + "/metrics").body; }

  // "NAME PHASE" of each workload.
  std::set<std::string> phases() const {
    std::set<std::string> all;
    for (Sample& sample : find_samples(scrape(), "rootward_rollout_status")) {
      all.insert(sample.labels["workload"] + " " + sample.labels["phase"]);
    }
    return all;
  }

 private:
  const std::string metrics_ = detail::concat("127.0.0.1:", free_port());
  const std::string probes_ = detail::concat("127.0.0.1:", free_port());
  Process process_;
};

}  // namespace rootward::testing
