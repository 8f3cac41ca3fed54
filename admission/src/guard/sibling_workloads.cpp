#include "guard/sibling_workloads.hpp"

#include <algorithm>

#include "rootward/admission/guard.hpp"

namespace rootward::admission::detail {
namespace {

using rollout::Phase;
using rollout::Rollout;
using rollout::detail::CacheView;
using rollout::detail::uid_of;

GuardedRollout sibling_from(const Workload& workload, const Rollout& rollout) {
  return {rollout, is_starting(workload, rollout),
          std::string(workload.labels.find(kGuardLabel).value_or(""))};
}

// No index has the labels, so this looks at every workload.
void add_group(const CacheView& cache, const Workload& member, std::string_view group,
               std::vector<GuardedRollout>& others) {
  cache.each_workload(member.key.ns, [&](const Workload& other) {
    if (other.uid == member.uid || other.labels.find(kGuardGroup) != group) return;
    const Rollout* rollout = cache.find_rollout(other);
    const auto is_it = [&](const GuardedRollout& known) {
      return uid_of(known.rollout) == other.uid;
    };
    if (rollout == nullptr || std::ranges::any_of(others, is_it)) return;
    others.push_back(sibling_from(other, *rollout));
    others.back().group = group;
  });
}

}  // namespace

Siblings find_siblings(const rollout::Tracker& tracker, const Uid& uid, std::string_view ns,
                       std::optional<std::string_view> group) {
  const CacheView cache(tracker);
  const Workload* workload = cache.find_workload(uid, ns);
  Siblings known{.cache = cache.freshness(ns, workload)};
  if (workload == nullptr) return known;

  known.cached = true;
  known.controlled = static_cast<bool>(workload->controller);
  known.label = workload->labels.find(kGuardLabel).value_or("");
  known.templates = cache.revision_digests(*workload);
  const Rollout* own = cache.find_rollout(*workload);
  if (own == nullptr) return known;
  known.self = {*own, is_starting(*workload, *own)};

  const Uid root = own->owners().empty() ? uid : Uid::of(own->owners().back().uid);
  for (const Rollout& rollout : cache.rollouts_of_root(root)) {
    const Workload* other = cache.find_workload(uid_of(rollout), rollout.key().ns);
    if (other == nullptr || other == workload) continue;
    known.others.push_back(sibling_from(*other, rollout));
    // A root that is not namespaced may own workloads in any namespace.
    if (other->key.ns != ns) known.cache = std::min(known.cache, cache.freshness(other->key.ns));
  }
  if (!group) group = workload->labels.find(kGuardGroup).value_or("");
  if (!group->empty()) add_group(cache, *workload, *group, known.others);
  return known;
}

bool follows_template(const Workload& workload) {
  const bool partitioned_off = workload.partition > 0 && workload.partition >= workload.wanted;
  return !workload.paused && !workload.on_delete && !partitioned_off && replaces_pods(workload);
}

bool is_starting(const Workload& workload, const Rollout& judged) {
  if (workload.generation <= judged.generation() || !follows_template(workload)) return false;
  const Phase phase = judged.verdict().phase();
  return workload.template_digest != rollout::detail::template_digest_of(judged) ||
         (judged.active() && (phase == Phase::Paused || phase == Phase::Manual));
}

}  // namespace rootward::admission::detail
