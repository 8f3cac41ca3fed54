#include "index/object_index.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "causes/symptom_table.hpp"

namespace rootward::rollout::detail {
namespace {

// An old kubelet's back-off does not say what failed, so what we saw before it still stands.
void keep_pull_error(const Pod& before, Pod& pod) {
  if (!before.trouble || !pod.trouble) return;
  const auto is_bare = [](const ContainerTrouble& container) { return container.bare_back_off; };
  if (std::none_of(pod.trouble->containers.begin(), pod.trouble->containers.end(), is_bare)) return;
  PodTrouble trouble = *pod.trouble;
  for (ContainerTrouble& container : trouble.containers) {
    for (const ContainerTrouble& earlier : before.trouble->containers) {
      if (!container.bare_back_off || earlier.name != container.name || !is_pull(earlier.symptom)) {
        continue;
      }
      container.symptom = earlier.symptom;
      container.message = earlier.message;
    }
  }
  pod.trouble = Boxed(std::move(trouble));
}

void keep_pull_error(const Revision&, Revision&) {}

CachedEvent event_of_rejection(const Pod& pod) {
  return {.uid = pod.uid,
          .topic = Topic::Rejected,
          .symptom = pod.trouble->symptom,
          .first = pod.created,
          .last = pod.trouble->last_transition,
          .about = std::string(pod.name.view()),
          .reason = pod.trouble->reason,
          .message = pod.trouble->message};
}

ChangedWorkloads distinct(ChangedWorkloads touched) {
  std::sort(touched.begin(), touched.end());
  touched.erase(std::unique(touched.begin(), touched.end()), touched.end());
  return touched;
}

}  // namespace

// Where a revision or a Pod is kept.
struct Index::Location {
  Children* children;
  mutable std::uint32_t slot;
  mutable Mark mark;
  bool is_pod;

  const Uid& uid() const {
    return is_pod ? children->pods[slot].uid : children->revisions[slot].uid;
  }
};

// There is one for most objects of a cluster, so they lie in a flat table that repeats no uid. Each
// must therefore lead to its object whenever the table is used.
struct Index::Locations {
  struct ByUid {
    using is_transparent = void;
    static Uid of(const Uid& uid) { return uid; }
    static Uid of(const Location& location) { return location.uid(); }
    std::size_t operator()(const auto& key) const { return UidHash()(of(key)); }
    bool operator()(const auto& a, const auto& b) const { return of(a) == of(b); }
  };

  const Location* find(const Uid& uid) const {
    const auto found = all.find(uid);
    return found == all.end() ? nullptr : &*found;
  }

  boost::unordered_flat_set<Location, ByUid, ByUid> all;
};

Index::Index() : locations_(std::make_unique<Locations>()) {}
Index::Index(Index&&) noexcept = default;
Index::~Index() = default;

ChangedWorkloads Index::put(Projection projection, Mark mark) {
  ChangedWorkloads touched;
  if (auto* workload = std::get_if<Workload>(&projection.value)) {
    put_workload(std::move(*workload), mark, touched);
  } else if (auto* revision = std::get_if<Revision>(&projection.value)) {
    put_child(projection, std::move(*revision), &Children::revisions, mark, touched);
  } else if (auto* pod = std::get_if<Pod>(&projection.value)) {
    put_child(projection, std::move(*pod), &Children::pods, mark, touched);
  } else if (auto* cached = std::get_if<CachedEvent>(&projection.value)) {
    put_event(projection, std::move(*cached), touched);
  } else {
    erase_into(projection.uid, touched);  // it may have been ours until it was orphaned
  }
  return distinct(std::move(touched));
}

void Index::put_event(const Projection& projection, CachedEvent cached, ChangedWorkloads& touched) {
  const Uid& subject = projection.owner;
  if (!events_.put(subject, hash_namespace(projection.ns), std::move(cached))) return;
  if (workloads_.contains(subject)) {
    touched.push_back(subject);
  } else if (is_troubled(subject)) {
    touch_owner(*locations_->find(subject)->children, touched);
  }
}

bool Index::is_troubled(const Uid& subject) const {
  const Location* location = locations_->find(subject);
  if (location == nullptr) return workloads_.contains(subject);
  return !location->is_pod || location->children->pods[location->slot].trouble;
}

void Index::drop_stale_events(Time before) {
  // A DaemonSet waits up to a quarter of an hour before it replaces a Pod that was rejected.
  const Time long_before = before - std::chrono::hours(1);
  events_.erase_if([&](const Uid& subject, const CachedEvent& cached) {
    if (cached.topic == Topic::Rejected || cached.topic == Topic::Recreated) {
      return cached.last.time() < long_before;
    }
    return cached.last.time() < before && !is_troubled(subject);
  });
}

void Index::put_workload(Workload workload, Mark mark, ChangedWorkloads& touched) {
  const Uid uid = workload.uid;
  // A ReplicaSet or a Pod may have lost its owner.
  if (locations_->find(uid) != nullptr) erase_into(uid, touched);
  const auto [entry, added] = workloads_.find_or_add(uid);
  entry.mark = mark;
  Workload& stored = entry.workload;
  workload.template_since = !added && stored.template_digest == workload.template_digest
                                ? stored.template_since
                                : static_cast<std::uint32_t>(workload.generation);
  if (!added && stored == workload) return;
  stored = std::move(workload);
  touched.push_back(uid);
}

template <class Child>
void Index::put_child(const Projection& projection, Child child,
                      std::vector<Child> Children::* list, Mark mark, ChangedWorkloads& touched) {
  constexpr bool kIsPod = std::is_same_v<Child, Pod>;
  const std::size_t ns = hash_namespace(projection.ns);
  child.uid = projection.uid;
  const Location* known = locations_->find(projection.uid);
  if (known != nullptr && known->is_pod == kIsPod && known->children->owner == projection.owner &&
      known->children->ns == ns) {
    const Location& location = *known;
    location.mark = mark;
    Child& stored = (location.children->*list)[location.slot];
    keep_pull_error(stored, child);
    if (stored == child) return;
    stored = std::move(child);
    touch_owner(*location.children, touched);
    return;
  }

  erase_into(projection.uid, touched);  // if it was adopted
  Children& children = children_.find_or_add(in_namespace(projection.owner, ns)).first;
  children.owner = projection.owner;
  children.ns = ns;
  if (!kIsPod) children.revision_kind = projection.type;
  const auto slot = static_cast<std::uint32_t>((children.*list).size());
  // Most owners have few children, and doubling would leave a quarter of their room empty.
  if (slot == (children.*list).capacity()) (children.*list).reserve(slot + 1 + slot / 4);
  (children.*list).push_back(std::move(child));
  locations_->all.insert({&children, slot, mark, kIsPod});
  touch_owner(children, touched);
}

ChangedWorkloads Index::erase(const Uid& uid) {
  ChangedWorkloads touched;
  erase_into(uid, touched);
  return touched;
}

template <class Child>
void Index::remove_slot(std::vector<Child>& list, std::uint32_t slot) {
  if (slot + 1 < list.size()) {
    locations_->find(list.back().uid)->slot = slot;
    list[slot] = std::move(list.back());
  }
  list.pop_back();
  if (list.size() <= list.capacity() / 4) list.shrink_to_fit();
}

void Index::erase_into(const Uid& uid, ChangedWorkloads& touched) {
  if (workloads_.erase(uid)) touched.push_back(uid);
  const auto known = locations_->all.find(uid);
  if (known == locations_->all.end()) return;
  const Location location = *known;
  locations_->all.erase(known);

  Children& children = *location.children;
  touch_owner(children, touched);
  if (location.is_pod) {
    // A StatefulSet or DaemonSet deletes a failed Pod at once.
    if (const Pod& pod = children.pods[location.slot]; pod.was_rejected()) {
      events_.put(children.owner, children.ns, event_of_rejection(pod));
    }
    remove_slot(children.pods, location.slot);
  } else {
    remove_slot(children.revisions, location.slot);
  }
  if (children.pods.empty() && children.revisions.empty()) {
    children_.erase(in_namespace(children.owner, children.ns));
  }
}

ChangedWorkloads Index::sweep(const TrackedKind& type, std::string_view ns, Mark mark) {
  const std::size_t swept = hash_namespace(ns);
  const bool of_pods = type.role == TrackedKind::Role::Pod;
  std::vector<Uid> gone;
  if (type.is_workload() || of_pods) {
    workloads_.each([&](const Uid& uid, const WorkloadEntry& entry) {
      const bool in_scope = ns.empty() || entry.workload.key.ns == ns;
      const Workload& workload = entry.workload;
      const bool of_kind =
          of_pods ? workload.reading && workload.reading->pod : workload.type == &type;
      if (entry.mark != mark && of_kind && in_scope) gone.push_back(uid);
    });
  }
  if (of_pods || type.is_revision()) {
    for (const Location& location : locations_->all) {
      if (location.mark == mark || (!ns.empty() && location.children->ns != swept)) continue;
      if (location.is_pod ? of_pods : location.children->revision_kind == &type) {
        gone.push_back(location.uid());
      }
    }
  }
  ChangedWorkloads touched;
  for (const Uid& uid : gone) erase_into(uid, touched);
  return distinct(std::move(touched));
}

const Uid& Index::workload_of(const Children& children) const {
  const Location* revision = locations_->find(children.owner);
  return revision == nullptr ? children.owner : revision->children->owner;
}

void Index::touch_owner(const Children& children, ChangedWorkloads& touched) const {
  const Uid& uid = workload_of(children);
  if (workloads_.contains(uid)) touched.push_back(uid);
}

const Index::Children* Index::children_of(const Uid& owner, std::string_view ns) const {
  return children_.find(in_namespace(owner, hash_namespace(ns)));
}

const Workload* Index::find(const Uid& uid) const {
  const WorkloadEntry* found = workloads_.find(uid);
  return found == nullptr ? nullptr : &found->workload;
}

std::optional<PodWithOwners> Index::find_pod(const Uid& uid) const {
  const Location* location = locations_->find(uid);
  if (location == nullptr || !location->is_pod) return {};
  const Children& children = *location->children;
  return PodWithOwners{&children.pods[location->slot], children.owner, workload_of(children)};
}

void Index::each_workload(const std::function<void(const Workload&)>& visit) const {
  workloads_.each([&](const Uid&, const WorkloadEntry& entry) { visit(entry.workload); });
}

Evidence Index::evidence(const Workload& workload, const MissingKinds& missing) const {
  const TrackedKind& type = *workload.type;
  Evidence evidence{.type = &type, .workload = &workload, .events = &events_};
  for (const TrackedKind* kind : missing) {
    if (kind->role == TrackedKind::Role::Pod) evidence.pods_missing = true;
    if (type.has_revisions_of(*kind)) evidence.revisions_missing = true;
  }
  if (workload.reading && workload.reading->pod) {
    evidence.pods.push_back({workload.uid, {workload.reading->pod.get(), 1}});
    return evidence;
  }
  const Children* own = children_of(workload.uid, workload.key.ns);
  if (own == nullptr) return evidence;
  evidence.revisions = own->revisions;
  if (type.owns_pods()) {
    evidence.pods.push_back({workload.uid, own->pods});
    return evidence;
  }
  for (const Revision& revision : own->revisions) {
    if (const Children* children = children_of(revision.uid, workload.key.ns)) {
      evidence.pods.push_back({revision.uid, children->pods});
    }
  }
  return evidence;
}

}  // namespace rootward::rollout::detail
