#include "rootward/rollout/detail/cache_view.hpp"

#include <algorithm>

#include "kinds/registry.hpp"
#include "tracker/tracker_impl.hpp"

namespace rootward::rollout::detail {

Tracker inspectable_tracker(const Client& client, TrackerOptions options, std::string label) {
  return Access::tracker(
      std::make_shared<Access::TrackerImpl>(client, std::move(options), std::move(label)));
}

bool is_inspectable(const Tracker& tracker) {
  return Access::of(tracker).is_inspectable();
}

const Client& client_of(const Tracker& tracker) {
  return Access::of(tracker).client();
}

CacheView::CacheView(const Tracker& tracker)
    : tracker_(tracker), lock_(Access::of(tracker).mutex_) {}

// Null if the namespace is not tracked.
const auto* CacheView::scope_of(std::string_view ns) const {
  const auto& scopes = Access::of(tracker_).scopes_;
  const auto found = std::ranges::find_if(
      scopes, [&](const auto& scope) { return scope.ns.empty() || scope.ns == ns; });
  return found == scopes.end() ? nullptr : &*found;
}

CacheView::Freshness CacheView::freshness(std::string_view ns, const Workload* workload) const {
  // Each watch lists again every hour or two, which is no reason to distrust it.
  constexpr auto kRoutineRelist = std::chrono::seconds(30);
  const auto* scope = scope_of(ns);
  if (scope == nullptr) return Freshness::Current;
  if (!scope->store.caught_up()) return Freshness::Cold;
  const auto missing = scope->health.missing(std::chrono::steady_clock::now(), kRoutineRelist);
  const auto matters = [&](const TrackedKind* kind) {
    return kind == &pod_kind() || (workload != nullptr && workload->type->has_revisions_of(*kind));
  };
  const bool stale = !missing || scope->health.any_lost() || std::ranges::any_of(*missing, matters);
  return stale ? Freshness::Stale : Freshness::Current;
}

const Workload* CacheView::find_workload(const Uid& uid, std::string_view ns) const {
  const auto* scope = scope_of(ns);
  return scope == nullptr ? nullptr : scope->store.index().find(uid);
}

const Rollout* CacheView::find_rollout(const Workload& workload) const {
  return scope_of(workload.key.ns)->store.find_rollout(workload.uid);
}

std::vector<std::uint64_t> CacheView::revision_digests(const Workload& workload) const {
  const Evidence evidence = scope_of(workload.key.ns)->store.index().evidence(workload);
  std::vector<std::uint64_t> digests;
  digests.reserve(evidence.revisions.size());
  for (const Revision& revision : evidence.revisions) digests.push_back(revision.template_digest);
  return digests;
}

std::vector<Rollout> CacheView::rollouts_of_root(const Uid& root) const {
  std::vector<Rollout> rollouts;
  for (const auto& scope : Access::of(tracker_).scopes_) {
    scope.store.add_owned(root, rollouts, true);
    if (const Rollout* own = scope.store.find_rollout(root)) rollouts.push_back(*own);
  }
  return rollouts;
}

void CacheView::each_workload(std::string_view ns,
                              const std::function<void(const Workload&)>& visit) const {
  scope_of(ns)->store.index().each_workload([&](const Workload& workload) {
    if (workload.key.ns == ns) visit(workload);
  });
}

const Uid& uid_of(const Rollout& rollout) {
  return data_of(rollout).uid;
}

std::uint64_t template_digest_of(const Rollout& rollout) {
  return data_of(rollout).state.template_digest;
}

bool has_faulty_pod(const Rollout& rollout) {
  return judgement_of(rollout.verdict()).pod_fault;
}

}  // namespace rootward::rollout::detail
