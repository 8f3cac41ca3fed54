// What an author can set in code. A flag that is given overrides its field.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rootward/admission/server.hpp"
#include "rootward/kube/client.hpp"
#include "rootward/metrics/service.hpp"
#include "rootward/rollout/assess.hpp"
#include "rootward/rollout/custom_kind.hpp"
#include "rootward/rollout/rollout.hpp"
#include "rootward/rollout/status_rule.hpp"
#include "rootward/sdk/election.hpp"
#include "rootward/sdk/manifests.hpp"

namespace rootward {

struct OperatorOptions {
  // Names what we leave in the cluster, such as the Service NAME-metrics, and our writes' field
  // manager. reconcile() needs one. Empty: the workload that runs our Pod, with the field manager
  // "rootward".
  std::string name{};
  std::vector<std::string> namespaces{};  // where to work; empty: our own
  bool all_namespaces = false;
  std::string stop_at_kind{};  // ends every owner walk, spelled as kubectl takes it
  // For /healthz and /readyz. Empty: port 8384, on every interface in a Pod and on loopback
  // outside one. "0" turns it off.
  std::string health_probe_bind_address{};
  ConnectOptions connection{};

  // Of several replicas, only the holder of the Lease NAME reconciles and writes Events.
  bool leader_elect = false;
  std::string lease_namespace{};  // empty: our own
  LeaseTiming lease_timing{};

  // A bind address of "0" turns them off, as does having no URL outside a Pod.
  admission::ServingOptions webhooks{};

  // If your code still blocks this long after run()'s token fires, the process exits with 1.
  Duration graceful_shutdown_timeout = std::chrono::seconds(20);

  ManifestOptions manifests{};  // for --print-manifests
  // Allows --plan. Set it once your code skips its effects outside the cluster during a plan.
  bool plannable = false;
};

struct MetricsOptions {
  int port = 8383;             // on every interface in a Pod, and on loopback outside one
  std::string bind_address{};  // HOST:PORT, in place of `port`; "0" turns off the Service too
  // False if your own Exposer serves Operator::collectable() on `port`. The Service is still kept.
  bool serve = true;
  bool secure = false;  // TLS, and only for those whom the cluster allows `get` on /metrics
  // A folder with tls.crt and tls.key, which may change. Empty: our own, kept in a Secret.
  std::string cert_path{};

  bool service = true;
  std::vector<metrics::ServicePort> service_ports{};  // besides ours
  Labels service_labels{};
  bool adopt_service = false;   // take over a Service of our name that is not ours
  bool service_monitor = true;  // wherever that kind is served
  Labels service_monitor_labels{};
  std::string service_monitor_ca_secret{};  // its ca.crt verifies `cert_path`
  // Last changes before each is applied; see metrics::ServiceOptions.
  std::function<void(Object&)> edit_service{};
  std::function<void(Object&)> edit_service_monitor{};
};

struct RolloutOptions {
  std::string label_selector{};  // only workloads with these labels
  std::string root_kind{};       // only workloads under a root owner of this kind
  rollout::Limits limits{};
  // See rollout::Tracker::subscribe.
  std::function<void(const rollout::Change&)> on_change{};
  bool events = true;  // record each rollout's progress as Events on its owner
  std::vector<rollout::CustomKind> custom_kinds{};
  // More kinds, spelled as kubectl takes them, such as "jobs". --track adds to them.
  std::vector<std::string> track{};
  std::vector<rollout::StatusRule> status_rules{};  // for kinds in `track`
};

}  // namespace rootward
