// The real `rootward sidecar` as a child process, seen through its ports. Thread-safe.
#pragma once

#include <fmt/core.h>
#include <set>
#include <string>

#include "rootward/base/strings.hpp"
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
  Sidecar(const std::string& program, const std::string& kubeconfig, const Arguments& flags = {})
      : process_(command(program, flags), {.env = {{"KUBECONFIG", kubeconfig}}}) {}

  const Process& process() const { return process_; }
  std::string log() const { return process_.err(); }
  int metrics_port() const { return metrics_port_; }
  int probe_port() const { return probe_port_; }

  int probe(std::string_view path) const {
    return http_get(fmt::format("http://127.0.0.1:{}{}", probe_port_, path)).status;
  }
  bool ready() const { return probe("/readyz") == 200; }
  HttpResponse fetch(std::string_view path, const HttpOptions& options = {}) const {
    return http_get(fmt::format("http://127.0.0.1:{}{}", metrics_port_, path), options);
  }
  std::string scrape() const { return fetch("/metrics").body; }
  std::optional<double> value(std::string_view name, const Labels& labels = {}) const {
    return sample_value(scrape(), name, labels);
  }

  // "NAME PHASE" of each workload.
  std::set<std::string> phases() const {
    std::set<std::string> all;
    for (Sample& sample : find_samples(scrape(), "rootward_rollout_status")) {
      all.insert(sample.labels["workload"] + " " + sample.labels["phase"]);
    }
    return all;
  }

 private:
  Arguments command(const std::string& program, Arguments flags) const {
    flags.insert(
        flags.begin(),
        {program, "sidecar", fmt::format("--metrics-bind-address=127.0.0.1:{}", metrics_port_),
         fmt::format("--health-probe-bind-address=127.0.0.1:{}", probe_port_)});
    return flags;
  }

  const int metrics_port_ = free_port();
  const int probe_port_ = free_port();
  Process process_;
};

}  // namespace rootward::testing
