// An Operator's webhooks and guard, with their metrics. Every replica serves them. Thread-safe.
#pragma once

#include <optional>

#include "rootward/admission/server.hpp"
#include "rootward/rollout/tracker.hpp"
#include "runtime_metrics.hpp"
#include "settings.hpp"

namespace rootward::detail {

class Webhooks {
 public:
  // `tracker` is the gauges', if there is one. `metrics` must outlive this.
  // Throws Error (BadInput).
  Webhooks(const Settings& settings, const Client& client,
           const std::vector<std::string>& namespaces,
           const std::optional<rollout::Tracker>& tracker, RuntimeMetrics& metrics);

  bool ready() const;
  void drain();  // see admission::Server::drain
  bool serving() const { return server_ != nullptr; }

 private:
  bool converts_ = false;  // readiness then waits for no cache, which may need a conversion
  std::optional<rollout::Tracker> guard_tracker_;
  std::shared_ptr<admission::Server> server_;  // null if there is nothing to serve, or no way to
};

}  // namespace rootward::detail
