#include "guard/rules.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "rootward/admission/guard.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::admission::detail {
namespace {

using rollout::Phase;

constexpr std::array<std::string_view, 10> kRuleNames{
    "controller", "owned_replica_set", "harmless", "revert",  "blind",
    "fix",        "override",          "rolling",  "sibling", "clear"};

// Not every account of kube-system: deployment tools are installed there too.
constexpr std::array<std::string_view, 7> kControllerAccounts{
    "daemon-set-controller",     "deployment-controller", "generic-garbage-collector",
    "horizontal-pod-autoscaler", "namespace-controller",  "replicaset-controller",
    "statefulset-controller"};

// Never the verdict's message: it may quote a Pod of another namespace.
std::string progress(const Obstacle& obstacle) {
  if (obstacle.starting) return "is starting a rollout that was admitted a moment ago";
  const rollout::Verdict& verdict = obstacle.rollout.verdict();
  const rollout::Progress& pods = verdict.progress();
  return fmt::format("{}{}: {} of {} Pods updated, {} of them ready)",
                     is_broken(verdict.phase()) ? "has a broken rollout (" : "is rolling out (",
                     to_string(verdict.reason()), pods.created, verdict.replicas().desired,
                     pods.ready);
}

}  // namespace

std::string_view to_string(Rule rule) {
  return kRuleNames.at(static_cast<std::size_t>(rule));
}

Rule decide(const Edit& edit, const Situation& situation) {
  if (edit.by_controller) return Rule::Controller;
  if (edit.to_owned_replica_set) return Rule::OwnedReplicaSet;
  if (!edit.starts_rollout && !edit.scales_down) return Rule::Harmless;
  if (edit.reverts) return Rule::Revert;
  if (!situation.known) return Rule::CannotTell;
  if (situation.own_in_trouble) return Rule::Fix;
  if (edit.starts_rollout && situation.own == Activity::Rolling) return Rule::Rolling;
  return situation.sibling_busy ? Rule::Sibling : Rule::Clear;
}

bool is_kubernetes_controller(std::string_view user) {
  constexpr std::string_view kPrefix = "system:serviceaccount:kube-system:";
  return user == "system:kube-controller-manager" ||
         (user.starts_with(kPrefix) &&
          std::ranges::count(kControllerAccounts, user.substr(kPrefix.size())) != 0);
}

Edit compare(const Workload& before, const Workload& after) {
  const bool alters = before.template_digest != after.template_digest;
  // OnDelete has no partition, so taking it up lowers none, and leaving it lets waiting Pods go.
  const bool releases = !after.on_delete && (before.on_delete ? before.updated < before.replicas
                                                              : after.partition < before.partition);
  return {.to_owned_replica_set = !replaces_pods(after) && before.controller,
          .alters_template = alters,
          .starts_rollout = !after.paused && (alters || before.paused || releases),
          .scales_down = is_scalable(after) && after.wanted < before.wanted};
}

bool is_broken(Phase phase) {
  return phase == Phase::Failed || phase == Phase::TimedOut;
}

Activity activity_of(const GuardedRollout& guarded) {
  if (guarded.starting) return Activity::Rolling;
  if (!guarded.rollout.active()) return Activity::Settled;
  const Phase phase = guarded.rollout.verdict().phase();
  if (is_broken(phase)) return Activity::Broken;
  return phase == Phase::Progressing ? Activity::Rolling : Activity::Settled;
}

bool is_in_trouble(const GuardedRollout& guarded, Duration stalled_after, Time now) {
  if (guarded.starting) return false;  // the verdict is about the revision before
  const rollout::Rollout& rollout = guarded.rollout;
  if (is_broken(rollout.verdict().phase())) return true;
  if (activity_of(guarded) != Activity::Rolling) return false;
  const std::optional<Time> moved = std::max(rollout.last_progress(), rollout.started());
  return rollout::detail::has_faulty_pod(rollout) || !moved || now - *moved >= stalled_after;
}

std::string why_held(const Workload& workload) {
  if (follows_template(workload)) return {};
  if (workload.paused) return "it is paused. Run `kubectl rollout resume`";
  if (workload.on_delete) return "its update strategy is OnDelete. Delete each Pod to replace it";
  if (!replaces_pods(workload)) return "a ReplicaSet replaces no Pods. Delete them";
  return fmt::format("its partition, {}, is not below its {} replicas. Lower the partition",
                     workload.partition, workload.wanted);
}

std::string objection(const Obstacle& obstacle, bool has_spent_override, bool denied) {
  const rollout::Rollout& rollout = obstacle.rollout;
  std::string text =
      fmt::format("{}{} {}", kGuardPrefix, rollout.kind().name(), rollout.key().text());
  if (!obstacle.group.empty()) {
    text += fmt::format(", a sibling in the group {},", obstacle.group);
  } else if (obstacle.sibling) {
    const OwnerReference root = rollout.root();
    text += fmt::format(", a sibling under {}/{},", root.kind.name(), root.name);
  }
  text += fmt::format(" {}", progress(obstacle));
  if (obstacle.others > 0) text += fmt::format(", and {} more in the way", obstacle.others);

  text += fmt::format(". Wait for it, revert it{}annotate this workload with {}=WHY",
                      denied ? ", " : ", or ", kGuardOverride);
  if (has_spent_override) text += " (a new WHY: the one that it has is used or expired)";
  if (denied) text += fmt::format(", or label this workload {}=warn", kGuardLabel);
  return printable(text);
}

}  // namespace rootward::admission::detail
