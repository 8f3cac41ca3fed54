#include "run_plan.hpp"

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "controller/single_pass.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/base/wording.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/ownerref/detail/pod_identity.hpp"

namespace rootward::detail {
namespace {

std::vector<std::string> planned_namespaces(const OperatorOptions& options, const Client& client) {
  if (options.all_namespaces) return {};
  if (!options.namespaces.empty()) return options.namespaces;
  return {ownerref::own_namespace(client)};
}

// Returns what went wrong.
std::vector<std::string> reconcile_for_plan(const Settings& settings, const Client& client) {
  const std::vector<std::string> scope = planned_namespaces(settings.general, client);
  SinglePass pass(settings.controllers, client, scope);
  // A kind that cannot be listed would look like one with nothing to change.
  std::vector<std::string> problems;
  for (const Error& error : pass.fill_caches()) problems.emplace_back(error.what());
  if (!problems.empty()) return problems;

  std::optional<rollout::Tracker> tracker;
  if (settings.tracks_rollouts) tracker = ready_tracker(client, settings, scope);
  const PassHooks hooks{.planning = true};
  std::int64_t reconciled = 0;
  for (Controller& controller : pass.controllers()) {
    for (const Key& key : controller.keys()) {
      if (client.stop_token().stop_requested()) throw Error(ErrorCode::Stopped, "interrupted");
      try {
        pass.reconcile(controller, key, hooks, tracker ? &*tracker : nullptr);
        ++reconciled;
      } catch (...) {
        problems.push_back(
            fmt::format("{} {}: {}", controller.spec().kind.name(), key.text(), thrown()));
      }
    }
  }
  // "No changes" may only mean that this was the wrong namespace.
  log::info("planned " + count_of(reconciled, "reconcile"),
            {{"namespaces", scope.empty() ? "all" : join(scope, ",")}});
  return problems;
}

int plan_and_print(const PlanInputs& inputs, const std::stop_token& stop) {
  const log::Scope scope({{"plan", true}});
  const std::vector<std::string> problems =
      reconcile_for_plan(inputs.settings, inputs.client.with_stop(stop));
  const bool changes = inputs.plan->has_changes();
  if (changes || problems.empty()) std::cout << inputs.plan->text();
  if (!std::cout.flush()) throw bad_input("cannot write to standard output");
  for (const std::string& problem : problems) {
    std::cerr << "the plan is incomplete: " << inputs.plan->without_secrets(problem) << '\n';
  }
  if (!problems.empty()) return 2;
  return changes ? 1 : 0;
}

}  // namespace

void run_plan(const std::function<PlanInputs()>& prepare, const std::stop_token& stop) {
  int code = 2;
  try {
    code = plan_and_print(prepare(), stop);
  } catch (...) {
    std::cerr << "cannot plan: " << printable(thrown()) << '\n';
  }
  // The author's threads may still run, so static objects must not be destroyed.
  std::fflush(nullptr);
  std::_Exit(code);
}

void refuse_plan(const std::vector<std::string_view>& arguments) {
  for (const std::string_view argument : arguments) {
    if (argument != "--plan" && argument != "--plan=true") continue;
    throw bad_input(
        "--plan: this program cannot plan. An operator's author can allow it by setting "
        "OperatorOptions::plannable, once its reconcilers skip effects outside the cluster");
  }
}

}  // namespace rootward::detail
