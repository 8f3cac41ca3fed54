// The parts of a running Operator. They start in the constructor and stop in the destructor.
#pragma once

#include <atomic>
#include <optional>

#include "probes.hpp"
#include "rootward/metrics/endpoint.hpp"
#include "rootward/ownerref/own_pod.hpp"
#include "settings.hpp"

namespace rootward::detail {

class Runtime {
 public:
  // `authors` are the author's own metrics. Throws Error (BadInput).
  Runtime(Settings settings, const Client& client, const metrics::Collectable& authors);
  ~Runtime();

  const std::vector<metrics::Collectable>& collectables() const { return collectables_; }

 private:
  std::string address_or(const std::string& given, int port) const;
  std::vector<std::string> namespaces() const;
  void start_keeper(std::optional<int> port);
  void start_tracker();

  const Settings settings_;
  const std::optional<ownerref::PodIdentity> pod_;
  std::stop_source stop_;
  const Client client_;

  std::shared_ptr<const metrics::ServiceKeeper> keeper_;
  std::optional<rollout::Tracker> tracker_;
  rollout::Subscription authors_subscription_;
  std::vector<metrics::Collectable> collectables_;
  std::atomic<bool> started_ = false;  // the members above no longer change

  std::optional<Probes> probes_;
  std::optional<metrics::Endpoint> endpoint_;
};

}  // namespace rootward::detail
