// rootward's own metrics, each as a prometheus-cpp Collectable. Thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "rootward/kube/lease_term.hpp"
#include "rootward/metrics/endpoint.hpp"
#include "rootward/metrics/service_keeper.hpp"
#include "rootward/rollout/tracker.hpp"

namespace rootward::metrics {

struct GaugeOptions {
  // Watches besides the tracker's, for rootward_watch_last_contact_timestamp_seconds.
  std::function<std::vector<WatchStatus>()> other_watches{};
  // Under an election, Election::term. Each duration is then observed by one replica, even if no
  // one led when its rollout ended.
  std::function<std::optional<LeaseTerm>()> lease_term{};
  bool other_kinds = false;  // TrackerOptions::track names some
};

// rootward_rollout_* and rootward_watch_*. It keeps the tracker running.
CollectablePtr rollout_gauges(const rollout::Tracker& tracker, GaugeOptions options = {});

// rootward_watch_* alone, for a program that tracks no rollouts.
CollectablePtr watch_gauges(std::function<std::vector<WatchStatus>()> watches);

// rootward_operator_info and rootward_metrics_service_synced. `keeper` may be null.
CollectablePtr operator_gauges(std::shared_ptr<const ServiceKeeper> keeper);

// The standard process_* metrics.
CollectablePtr process_metrics();

}  // namespace rootward::metrics
