#include "rootward/rollout/detail/neighbourhood.hpp"

#include <algorithm>

#include "tracker/tracker_impl.hpp"

namespace rootward::rollout {
namespace {

using detail::Neighbour;
using detail::Neighbourhood;
using detail::Source;
using detail::Workload;
using Cache = Neighbourhood::Cache;

// Each watch lists again every hour or two, which must not open the guard.
constexpr auto kRoutineRelist = std::chrono::seconds(30);

Cache freshness(const detail::Ledger& ledger, const detail::Feeds& feeds,
                const Workload* workload) {
  if (!ledger.caught_up()) return Cache::Cold;
  const auto gaps = feeds.gaps(std::chrono::steady_clock::now(), kRoutineRelist);
  if (!gaps || gaps->pods || feeds.any_lost()) return Cache::Stale;
  if (workload == nullptr || workload->source == Source::ReplicaSet) return Cache::Current;
  const bool no_revisions =
      workload->source == Source::Deployment ? gaps->replica_sets : gaps->controller_revisions;
  return no_revisions ? Cache::Stale : Cache::Current;
}

void add_sibling(const detail::Ledger& ledger, const Rollout& rollout, std::string_view label,
                 std::vector<Neighbour>& siblings) {
  const Workload* workload = ledger.index().find(detail::uid_of(rollout));
  if (workload == nullptr) return;
  siblings.push_back({rollout, detail::is_starting(*workload, rollout),
                      std::string(workload->labels.find(label).value_or(""))});
}

// No index has the labels, so this looks at every workload in the ledger.
void add_group(const detail::Ledger& ledger, const Workload& member,
               const detail::SiblingLabels& labels, std::vector<Neighbour>& siblings) {
  const std::string_view group =
      labels.group_value.value_or(member.labels.find(labels.group).value_or(""));
  if (group.empty()) return;
  ledger.index().each_workload([&](const Workload& other) {
    if (other.key.ns != member.key.ns || other.uid == member.uid ||
        other.labels.find(labels.group) != group) {
      return;
    }
    const Rollout* rollout = ledger.find_rollout(other.uid);
    const auto is_it = [&](const Neighbour& known) {
      return detail::uid_of(known.rollout) == other.uid;
    };
    if (rollout == nullptr || std::ranges::any_of(siblings, is_it)) return;
    add_sibling(ledger, *rollout, labels.guard, siblings);
    siblings.back().group = group;
  });
}

}  // namespace

Neighbourhood Tracker::Impl::neighbourhood(const detail::Uid& uid, std::string_view ns,
                                           const detail::SiblingLabels& labels) const {
  const std::string_view label = labels.guard;
  Neighbourhood around;
  const std::lock_guard lock(mutex_);
  const auto home = std::find_if(scopes_.begin(), scopes_.end(), [&](const Scope& scope) {
    return scope.ns.empty() || scope.ns == ns;
  });
  if (home == scopes_.end()) return {.cache = Cache::Current};
  const Workload* workload = home->ledger.index().find(uid);
  around.cache = freshness(home->ledger, home->feeds, workload);
  if (workload == nullptr) return around;

  around.cached = true;
  around.controlled = static_cast<bool>(workload->controller);
  around.label = workload->labels.find(label).value_or("");
  for (const detail::Revision& revision : home->ledger.index().evidence(*workload).revisions) {
    around.templates.push_back(revision.template_digest);
  }
  const Rollout* own = home->ledger.find_rollout(uid);
  if (own == nullptr) return around;
  around.self = {*own, detail::is_starting(*workload, *own)};

  // A root that is not namespaced may own workloads in any namespace, and may be a workload itself.
  const detail::Uid root = own->owners().empty() ? uid : detail::Uid::of(own->owners().back().uid);
  std::vector<Rollout> family;
  for (const Scope& scope : scopes_) {
    family.clear();
    scope.ledger.add_owned(root, family);
    if (const Rollout* top = scope.ledger.find_rollout(root)) family.push_back(*top);
    const std::size_t known = around.siblings.size();
    for (const Rollout& rollout : family) {
      if (detail::uid_of(rollout) != uid)
        add_sibling(scope.ledger, rollout, label, around.siblings);
    }
    if (around.siblings.size() != known && &scope != &*home) {
      around.cache = std::min(around.cache, freshness(scope.ledger, scope.feeds, nullptr));
    }
  }
  add_group(home->ledger, *workload, labels, around.siblings);
  return around;
}

namespace detail {

bool is_for_guard(const Tracker& tracker) {
  return Access::of(tracker).for_guard();
}

Neighbourhood neighbourhood(const Tracker& tracker, const Uid& workload, std::string_view ns,
                            const SiblingLabels& labels) {
  return Access::of(tracker).neighbourhood(workload, ns, labels);
}

// By a list, since tracking has no right to `get`.
std::string read_workload(const Tracker& tracker, const Kind& kind, const Key& key) {
  std::string text;
  Access::of(tracker)
      .client()
      .with_timeout(std::chrono::seconds(1))
      .list(kind, [&](const Object& workload) { text = workload.dump(); },
            {.ns = key.ns, .field_selector = "metadata.name=" + key.name});
  return text;
}

bool follows_template(const Workload& workload) {
  const bool partitioned_off = workload.partition > 0 && workload.partition >= workload.wanted;
  return !workload.paused && !workload.on_delete && !partitioned_off &&
         workload.source != Source::ReplicaSet;
}

bool is_starting(const Workload& workload, const Rollout& judged) {
  if (workload.generation <= judged.generation() || !follows_template(workload)) return false;
  const Phase phase = judged.verdict().phase();
  return workload.template_digest != data_of(judged).story.template_digest ||
         (judged.active() && (phase == Phase::Paused || phase == Phase::Manual));
}

bool has_faulty_pod(const Rollout& rollout) {
  return judgement_of(rollout.verdict()).pod_fault;
}

const Uid& uid_of(const Rollout& rollout) {
  return data_of(rollout).uid;
}

}  // namespace detail
}  // namespace rootward::rollout
