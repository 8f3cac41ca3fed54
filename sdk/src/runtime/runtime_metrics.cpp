#include "runtime_metrics.hpp"

#include "metric_family.hpp"

namespace rootward::detail {

RuntimeMetrics::RuntimeMetrics() : registry_(std::make_shared<prometheus::Registry>()) {}

void RuntimeMetrics::before_scrape(std::function<void()> update) {
  const std::lock_guard lock(mutex_);
  updates_.push_back(std::move(update));
}

std::function<void(std::string_view, int)> RuntimeMetrics::request_counter(
    std::string_view server) const {
  auto& requests = family<Counter>(*registry_, "rest_client_requests_total",
                                   "Requests to the API server, by how they were answered.");
  server.remove_prefix(server.find("://") + 3);
  return
      [&requests, keep_alive = registry_, host = std::string(server.substr(0, server.find('/')))](
          std::string_view method, int status) {
        requests
            .Add({{"code", status == 0 ? "<error>" : std::to_string(status)},
                  {"host", host},
                  {"method", std::string(method)}})
            .Increment();
      };
}

void RuntimeMetrics::export_leader_status(const std::string& lease, std::function<bool()> leading) {
  auto& gauge = family<Gauge>(*registry_, "leader_election_master_status",
                              "1 while this replica holds the Lease.")
                    .Add({{"name", lease}});
  before_scrape([&gauge, leading = std::move(leading)] { gauge.Set(leading() ? 1 : 0); });
}

std::vector<prometheus::MetricFamily> RuntimeMetrics::Collect() const {
  std::unique_lock lock(mutex_);
  const std::vector<std::function<void()>> updates = updates_;
  lock.unlock();
  for (const auto& update : updates) update();
  return registry_->Collect();
}

}  // namespace rootward::detail
