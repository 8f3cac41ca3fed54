// The runtime's own metrics, under controller-runtime's names. Thread-safe.
#pragma once

#include <prometheus/collectable.h>

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace prometheus {
class Registry;
}

namespace rootward::detail {

class RuntimeMetrics final : public prometheus::Collectable {
 public:
  RuntimeMetrics();

  const std::shared_ptr<prometheus::Registry>& registry() const { return registry_; }
  // For gauges that are computed only for a scrape.
  void before_scrape(std::function<void()> update);

  // rest_client_requests_total; see RequestHooks::after.
  std::function<void(std::string_view, int)> request_counter(std::string_view server) const;
  // leader_election_master_status
  void export_leader_status(const std::string& lease, std::function<bool()> leading);

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  const std::shared_ptr<prometheus::Registry> registry_;
  mutable std::mutex mutex_;
  std::vector<std::function<void()>> updates_;
};

}  // namespace rootward::detail
