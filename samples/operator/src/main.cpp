// An operator for Apps, which serves rollout gauges beside a metric of its own.
#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include <iostream>

#include "app.hpp"

namespace rw = rootward;
namespace k8s = rootward::k8s;
using namespace std::chrono_literals;

int main(int argc, char** argv) try {
  rw::Operator app({.name = "sample-operator", .manifests = {.image = "sample-operator:0.1.0"}});
  int workers = 4;
  app.flags().add("workers", workers, "How many Apps to reconcile at once");
  if (!app.parse_flags(argc, argv)) return 0;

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
  app.reconcile<sample::App>(
      sample::reconcile, {.owns = rw::kinds_of<k8s::Deployment, k8s::StatefulSet, k8s::Service>(),
                          .workers = workers});
  app.mutate<sample::App>(sample::set_defaults);
  app.validate<sample::App>(sample::validate);
  app.guard_rollouts();
  app.run(rw::stop_on_signals());
} catch (const rw::Error& error) {
  std::cerr << error.what() << '\n';
  return error.code() == rw::ErrorCode::BadInput ? 2 : 1;
}
