// What the operator runs: a controller, webhooks, and rollout gauges beside a metric of its own.
#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include "app.hpp"

namespace sample {

using namespace std::chrono_literals;

void add_controllers(rw::Operator& app, int workers) {
  auto& started = prometheus::BuildCounter()
                      .Name("sample_rollouts_started_total")
                      .Help("Rollouts that began while this operator watched.")
                      .Register(app.registry())
                      .Add({});
  const auto count_starts = [&started](const rw::rollout::Change& change) {
    if (change.type() == rw::rollout::Change::Type::Started) started.Increment();
  };

  app.expose_metrics({.port = 8383});  // /metrics, and a Service owned by our root owner
  app.track_rollouts({.limits = {.health_check_timeout = 120s, .rollout_timeout = 10min},
                      .on_change = count_starts});
  app.reconcile<App>(reconcile,
                     {.owns = rw::kinds_of<k8s::Deployment, k8s::StatefulSet, k8s::Service>(),
                      .workers = workers});
  app.mutate<App>(set_defaults);
  app.validate<App>(validate);
  app.guard_rollouts();
}

}  // namespace sample
