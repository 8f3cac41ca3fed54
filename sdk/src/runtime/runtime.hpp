// The parts of a running Operator. Those of every replica start in the constructor, those of the
// leader in run(), and all stop in the destructor.
#pragma once

#include <atomic>
#include <optional>

#include "controller/controller_set.hpp"
#include "election/leader_status.hpp"
#include "exit_timer.hpp"
#include "probes.hpp"
#include "rootward/metrics/endpoint.hpp"
#include "rootward/metrics/service_keeper.hpp"
#include "rootward/rollout/reporter.hpp"
#include "runtime_metrics.hpp"
#include "settings.hpp"
#include "webhooks.hpp"

namespace rootward::detail {

class Runtime {
 public:
  // `user_metrics` are the author's own metrics. Throws Error (BadInput).
  Runtime(Settings settings, const Client& client, const metrics::CollectablePtr& user_metrics);
  ~Runtime();

  // Returns once `stop` fires. Throws Error (Conflict) if controllers lose the Lease.
  void run(const std::stop_token& stop);

  const std::vector<metrics::CollectablePtr>& collectables() const { return collectables_; }

 private:
  std::vector<std::string> namespaces() const;
  std::string component() const;
  std::function<bool()> leading() const;
  std::function<std::vector<WatchStatus>()> controllers_watches() const;
  bool caches_ready() const;
  void start_keeper(std::optional<int> port);
  void start_controllers();
  void start_tracker();

  // In run_as_leader.cpp.
  bool await_caches(const std::stop_token& stop) const;
  bool join_election(const std::stop_token& stop);
  void reconcile_during(const std::stop_token& term, const std::stop_token& stop);
  void step_down();
  void start_shutdown_timer();

  std::optional<ExitTimer> shutdown_timer_;  // first, so that it outlasts every other part
  const Settings settings_;
  std::stop_source stop_;
  const Client client_;
  const std::shared_ptr<RuntimeMetrics> metrics_ = std::make_shared<RuntimeMetrics>();

  std::string lease_;  // its key, once that is known
  const std::shared_ptr<LeaderStatus> leader_status_;
  std::shared_ptr<Election> election_;
  std::stop_source lease_lost_;  // fires when controllers lose the Lease
  std::optional<EventRecorder> recorder_;

  std::shared_ptr<const metrics::ServiceKeeper> keeper_;
  std::optional<rollout::Tracker> tracker_;
  rollout::Subscription on_change_subscription_;
  std::optional<rollout::Reporter> reporter_;
  std::shared_ptr<ControllerSet> controllers_;
  std::optional<Webhooks> webhooks_;
  std::vector<metrics::CollectablePtr> collectables_;
  std::atomic<bool> started_ = false;  // the members above no longer change

  std::unique_ptr<http::Server> probes_;
  std::optional<metrics::Endpoint> endpoint_;
};

}  // namespace rootward::detail
