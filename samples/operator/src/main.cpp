// An operator that serves rollout gauges beside a metric of its own.
#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include <iostream>
#include <rootward/rootward.hpp>

namespace rw = rootward;

int main(int argc, char** argv) try {
  rw::Operator app({.name = "sample-operator"});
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
  app.track_rollouts({.on_change = count_starts});
  app.run(rw::stop_on_signals());
} catch (const rw::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
