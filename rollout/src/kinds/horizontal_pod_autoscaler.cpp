// An autoscaler is ready once it can read its target. Metrics lag new Pods by a minute or more, so
// it fails only for what waiting will not mend.
#include "causes/symptom_table.hpp"
#include "kinds/decode/object_kind.hpp"
#include "status/signals.hpp"

namespace rootward::rollout::detail {
namespace {

// Its target may come later in the release, and old Pods may lack the requests that new ones have.
constexpr Duration kGraceOfAutoscaler = std::chrono::seconds(120);

std::vector<StatusCondition> autoscaler_conditions(const Object& object) {
  // Where autoscaling/v1 keeps them.
  const auto text = object.annotation("autoscaling.alpha.kubernetes.io/conditions");
  if (!text) return conditions_in(object["status"]["conditions"], object);
  try {
    return conditions_in(Json::parse(*text), object);
  } catch (const Error&) {
    return {};
  }
}

Reading autoscaler_failure(const StatusCondition& condition, std::string advice) {
  return {.reason = Reason::ReportedFailure,
          .message = "it cannot scale" + condition.detail(),
          .advice = std::move(advice),
          .since = condition.changed,
          .grace = kGraceOfAutoscaler};
}

Reading read_horizontal_pod_autoscaler(const TrackedKind&, const Object& object) {
  if (is_behind(object["status"], object)) return not_observed_yet(object);
  StatusCondition able;
  StatusCondition active;
  for (StatusCondition& one : autoscaler_conditions(object)) {
    if (one.type == "AbleToScale") {
      able = std::move(one);
    } else if (one.type == "ScalingActive") {
      active = std::move(one);
    }
  }
  if (able.is_false() && able.reason.starts_with("Failed")) {
    return autoscaler_failure(able, "Check that spec.scaleTargetRef names something that scales");
  }
  if (able.type.empty() && active.type.empty()) {
    return {Reason::NotObserved, "its controller has yet to look at it",
            "Check that kube-controller-manager is running"};
  }
  if (!active.is_false()) return {Reason::Ready, "it can scale its target"};
  if (active.reason == "InvalidSelector" || active.reason == "AmbiguousSelector") {
    return autoscaler_failure(active, "Give its target a selector, and no other autoscaler");
  }
  if (mentions(active.message, "missing request for")) {
    return autoscaler_failure(active, "Give each container of its target that resource request");
  }
  if (active.reason == "ScalingDisabled") {
    return {Reason::Ready, "it is idle while its target is scaled to zero"};
  }
  return {Reason::Ready, "it has found its target, but has no metrics yet" + active.detail()};
}

}  // namespace

const TrackedKind& horizontal_pod_autoscaler_kind() {
  static const TrackedKind kind =
      object_kind({"autoscaling/v2", "HorizontalPodAutoscaler"}, "horizontalpodautoscalers",
                  read_horizontal_pod_autoscaler);
  return kind;
}

}  // namespace rootward::rollout::detail
