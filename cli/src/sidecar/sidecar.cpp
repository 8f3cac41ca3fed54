// `rootward sidecar`: an Operator with no controllers.
#include <malloc.h>

#include <algorithm>
#include <csignal>
#include <exception>

#include "commands.hpp"
#include "kubectl_flags.hpp"
#include "rootward/sdk/operator.hpp"
#include "sidecar/supervisor.hpp"

namespace rootward::cli {
namespace {

constexpr std::string_view kAbout = R"(
Judges every Deployment, StatefulSet, DaemonSet and ReplicaSet in scope, and serves the verdicts as
Prometheus gauges. In a Pod, it also keeps a Service for them, owned by that Pod's root owner.
It runs until SIGTERM, and nothing in the cluster ends it.

Usage: rootward sidecar [FLAGS]

Examples:
  rootward sidecar                              our own namespace
  rootward sidecar -A --root-kind App           every workload that an App owns
  rootward sidecar --track jobs,kafkas          also Jobs, and a custom kind
  rootward sidecar --service-port app:8080      also expose the main container's metrics
)";

void add_sidecar_flags(Operator& app, bool& supervise) {
  add_override_flags(app.flags(), app.connection().overrides);
  app.flags().add("supervise", supervise,
                  "Start again after a crash or a failure to start, so that our Pod stays ready");
}

}  // namespace

std::vector<FlagDescription> sidecar_flags() {
  Operator app({.manifests = {.printable = false}});
  bool unused = false;
  add_sidecar_flags(app, unused);
  return app.flags().describe();
}

int sidecar(const std::vector<std::string>& arguments) {
#ifdef M_ARENA_MAX
  mallopt(M_ARENA_MAX, 1);  // so that what one thread frees, the next can use
#endif
  std::signal(SIGPIPE, SIG_IGN);  // a log reader that goes away must not take us with it

  std::vector<const char*> argv{"rootward sidecar"};
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  Operator app({.manifests = {.printable = false}});  // the chart does that job
  bool supervise = false;
  add_sidecar_flags(app, supervise);
  std::exception_ptr bad_flag;
  try {
    if (!app.parse_flags(static_cast<int>(argv.size()), argv.data(), as_invoked(kAbout))) return 0;
  } catch (const Error&) {
    bad_flag = std::current_exception();
    supervise = supervise || std::count(arguments.begin(), arguments.end(), "--supervise") > 0;
  }
  if (supervise && !fork_supervised_children()) return 0;
  if (bad_flag) std::rethrow_exception(bad_flag);

  const std::stop_token stop = stop_on_signals();
  app.expose_metrics();
  app.track_rollouts();
  app.run(stop);
  return 0;
}

}  // namespace rootward::cli
