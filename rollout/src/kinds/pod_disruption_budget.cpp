// A budget is ready once it is met, or all its Pods are healthy: one that allows no disruption may
// be meant so.
#include <fmt/core.h>

#include "kinds/decode/object_kind.hpp"
#include "status/signals.hpp"

namespace rootward::rollout::detail {
namespace {

Reading read_pod_disruption_budget(const TrackedKind&, const Object& object) {
  const Json& status = object["status"];
  const StatusCondition allowed = condition_named(object, "DisruptionAllowed");
  // The controller records no generation when it fails.
  if (allowed.is_false() && allowed.reason == "SyncFailed") {
    return {.reason = Reason::ReportedFailure,
            .message = "its Pods cannot be counted" + allowed.detail(),
            .advice = "Select only Pods whose owner scales, or give minAvailable as a number",
            .since = allowed.changed,
            .grace = std::chrono::seconds(120)};
  }
  if (status["observedGeneration"].int_or(0) < object.generation()) return not_observed_yet(object);
  const int healthy = count_in(status["currentHealthy"]);
  const int needed = count_in(status["desiredHealthy"]);
  const int expected = count_in(status["expectedPods"]);
  if (expected == 0) return {Reason::Ready, "it selects no Pods"};
  std::string tally =
      fmt::format("{} of {} Pods are healthy, and it needs {}", healthy, expected, needed);
  if (healthy < std::min(needed, expected)) {
    return {Reason::NotReady, std::move(tally), "Find why the Pods that it selects are not Ready"};
  }
  if (count_in(status["disruptionsAllowed"]) == 0) tally += ", so it allows no disruption";
  return {Reason::Ready, std::move(tally)};
}

}  // namespace

const TrackedKind& pod_disruption_budget_kind() {
  static const TrackedKind kind = object_kind({"policy/v1", "PodDisruptionBudget"},
                                              "poddisruptionbudgets", read_pod_disruption_budget);
  return kind;
}

}  // namespace rootward::rollout::detail
