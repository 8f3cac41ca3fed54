#include "rootward/rollout/detail/index.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "causes/signs.hpp"

namespace rootward::rollout::detail {
namespace {

// A reference reaches only its own namespace, so no one can claim a workload from outside it.
Uid family_key(const Uid& owner, std::size_t ns) {
  return {owner.high, owner.low ^ ns};
}

// An old kubelet's back-off does not say what failed, so what we saw before it still stands.
void carry_over(const Pod& before, Pod& pod) {
  if (!before.trouble || !pod.trouble) return;
  const auto is_bare = [](const ContainerTrouble& container) { return container.bare_back_off; };
  if (std::none_of(pod.trouble->containers.begin(), pod.trouble->containers.end(), is_bare)) return;
  PodTrouble trouble = *pod.trouble;
  for (ContainerTrouble& container : trouble.containers) {
    for (const ContainerTrouble& earlier : before.trouble->containers) {
      if (!container.bare_back_off || earlier.name != container.name || !is_pull(earlier.sign)) {
        continue;
      }
      container.sign = earlier.sign;
      container.message = earlier.message;
    }
  }
  pod.trouble = Boxed(std::move(trouble));
}

void carry_over(const Revision&, Revision&) {}

Note note_of_rejection(const Pod& pod) {
  return {.uid = pod.uid,
          .topic = Topic::Rejected,
          .sign = pod.trouble->sign,
          .first = pod.created,
          .last = pod.trouble->last_transition,
          .about = std::string(pod.name.view()),
          .reason = pod.trouble->reason,
          .message = pod.trouble->message};
}

Touched distinct(Touched touched) {
  std::sort(touched.begin(), touched.end());
  touched.erase(std::unique(touched.begin(), touched.end()), touched.end());
  return touched;
}

}  // namespace

// Where a revision or a Pod is kept.
struct Index::Place {
  Family* family;
  mutable std::uint32_t slot;
  mutable Mark mark;
  Source source;

  const Uid& uid() const {
    return source == Source::Pod ? family->pods[slot].uid : family->revisions[slot].uid;
  }
};

// There is one for most objects of a cluster, so they lie in a flat table that repeats no uid. Each
// must therefore lead to its object whenever the table is used.
struct Index::Places {
  struct ByUid {
    using is_transparent = void;
    static Uid of(const Uid& uid) { return uid; }
    static Uid of(const Place& place) { return place.uid(); }
    std::size_t operator()(const auto& key) const { return UidHash()(of(key)); }
    bool operator()(const auto& a, const auto& b) const { return of(a) == of(b); }
  };

  const Place* find(const Uid& uid) const {
    const auto found = all.find(uid);
    return found == all.end() ? nullptr : &*found;
  }

  boost::unordered_flat_set<Place, ByUid, ByUid> all;
};

Index::Index() : places_(std::make_unique<Places>()) {}
Index::Index(Index&&) noexcept = default;
Index::~Index() = default;

Touched Index::put(Projection projection, Mark mark) {
  Touched touched;
  if (auto* workload = std::get_if<Workload>(&projection.value)) {
    put_workload(std::move(*workload), mark, touched);
  } else if (auto* revision = std::get_if<Revision>(&projection.value)) {
    put_child(projection, std::move(*revision), &Family::revisions, mark, touched);
  } else if (auto* pod = std::get_if<Pod>(&projection.value)) {
    put_child(projection, std::move(*pod), &Family::pods, mark, touched);
  } else if (auto* note = std::get_if<Note>(&projection.value)) {
    put_note(projection, std::move(*note), touched);
  } else {
    erase_into(projection.uid, touched);  // it may have been ours until it was orphaned
  }
  return distinct(std::move(touched));
}

void Index::put_note(const Projection& projection, Note note, Touched& touched) {
  const Uid& subject = projection.owner;
  if (!notes_.put(subject, hash_namespace(projection.ns), std::move(note))) return;
  if (workloads_.contains(subject)) {
    touched.push_back(subject);
  } else if (is_troubled(subject)) {
    touch_owner(*places_->find(subject)->family, touched);
  }
}

bool Index::is_troubled(const Uid& subject) const {
  const Place* place = places_->find(subject);
  if (place == nullptr) return workloads_.contains(subject);
  return place->source != Source::Pod || place->family->pods[place->slot].trouble;
}

void Index::forget_notes(Time before) {
  // A DaemonSet waits up to a quarter of an hour before it replaces a Pod that was rejected.
  const Time long_before = before - std::chrono::hours(1);
  notes_.erase_if([&](const Uid& subject, const Note& note) {
    if (note.topic == Topic::Rejected || note.topic == Topic::Recreated) {
      return note.last.time() < long_before;
    }
    return note.last.time() < before && !is_troubled(subject);
  });
}

void Index::put_workload(Workload workload, Mark mark, Touched& touched) {
  const Uid uid = workload.uid;
  if (places_->find(uid) != nullptr)
    erase_into(uid, touched);  // a ReplicaSet that lost its Deployment
  const auto [entry, added] = workloads_.try_emplace(uid);
  entry->second.mark = mark;
  if (!added && entry->second.workload == workload) return;
  entry->second.workload = std::move(workload);
  touched.push_back(uid);
}

template <class Child>
void Index::put_child(const Projection& projection, Child child, std::vector<Child> Family::* list,
                      Mark mark, Touched& touched) {
  const std::size_t ns = hash_namespace(projection.ns);
  child.uid = projection.uid;
  const Place* known = places_->find(projection.uid);
  if (known != nullptr && known->source == projection.source &&
      known->family->owner == projection.owner && known->family->ns == ns) {
    const Place& place = *known;
    place.mark = mark;
    Child& stored = (place.family->*list)[place.slot];
    carry_over(stored, child);
    if (stored == child) return;
    stored = std::move(child);
    touch_owner(*place.family, touched);
    return;
  }

  erase_into(projection.uid, touched);  // if it was adopted
  Family& family = families_[family_key(projection.owner, ns)];
  family.owner = projection.owner;
  family.ns = ns;
  const auto slot = static_cast<std::uint32_t>((family.*list).size());
  // Most families are small, and doubling would leave a quarter of their room empty.
  if (slot == (family.*list).capacity()) (family.*list).reserve(slot + 1 + slot / 4);
  (family.*list).push_back(std::move(child));
  places_->all.insert({&family, slot, mark, projection.source});
  touch_owner(family, touched);
}

Touched Index::erase(const Uid& uid) {
  Touched touched;
  erase_into(uid, touched);
  return touched;
}

template <class Child>
void Index::remove_slot(std::vector<Child>& children, std::uint32_t slot) {
  if (slot + 1 < children.size()) {
    places_->find(children.back().uid)->slot = slot;
    children[slot] = std::move(children.back());
  }
  children.pop_back();
  if (children.size() <= children.capacity() / 4) children.shrink_to_fit();
}

void Index::erase_into(const Uid& uid, Touched& touched) {
  if (workloads_.erase(uid) != 0) touched.push_back(uid);
  const auto known = places_->all.find(uid);
  if (known == places_->all.end()) return;
  const Place place = *known;
  places_->all.erase(known);

  Family& family = *place.family;
  touch_owner(family, touched);
  if (place.source == Source::Pod) {
    // A StatefulSet or DaemonSet deletes a failed Pod at once.
    if (const Pod& pod = family.pods[place.slot]; pod.ended && pod.trouble) {
      notes_.put(family.owner, family.ns, note_of_rejection(pod));
    }
    remove_slot(family.pods, place.slot);
  } else {
    remove_slot(family.revisions, place.slot);
  }
  if (family.pods.empty() && family.revisions.empty()) {
    families_.erase(family_key(family.owner, family.ns));
  }
}

Touched Index::sweep(Source source, std::string_view ns, Mark mark) {
  const std::size_t swept = hash_namespace(ns);
  const auto stale = [&](Source its_source, std::size_t its_ns, Mark its_mark) {
    return its_mark != mark && its_source == source && (ns.empty() || its_ns == swept);
  };
  std::vector<Uid> gone;
  const bool never_workload = source == Source::Pod || source == Source::ControllerRevision;
  if (!never_workload) {
    for (const auto& [uid, entry] : workloads_) {
      if (stale(entry.workload.source, hash_namespace(entry.workload.key.ns), entry.mark))
        gone.push_back(uid);
    }
  }
  if (never_workload || source == Source::ReplicaSet) {
    for (const Place& place : places_->all) {
      if (stale(place.source, place.family->ns, place.mark)) gone.push_back(place.uid());
    }
  }
  Touched touched;
  for (const Uid& uid : gone) erase_into(uid, touched);
  return distinct(std::move(touched));
}

const Uid& Index::workload_of(const Family& family) const {
  const Place* revision = places_->find(family.owner);
  return revision == nullptr ? family.owner : revision->family->owner;
}

void Index::touch_owner(const Family& family, Touched& touched) const {
  const Uid& uid = workload_of(family);
  if (workloads_.contains(uid)) touched.push_back(uid);
}

const Index::Family* Index::family_of(const Uid& owner, std::string_view ns) const {
  const auto found = families_.find(family_key(owner, hash_namespace(ns)));
  return found == families_.end() ? nullptr : &found->second;
}

const Workload* Index::find(const Uid& uid) const {
  const auto found = workloads_.find(uid);
  return found == workloads_.end() ? nullptr : &found->second.workload;
}

std::optional<PodPlace> Index::find_pod(const Uid& uid) const {
  const Place* place = places_->find(uid);
  if (place == nullptr || place->source != Source::Pod) return {};
  const Family& family = *place->family;
  return PodPlace{&family.pods[place->slot], family.owner, workload_of(family)};
}

void Index::each_workload(const std::function<void(const Workload&)>& visit) const {
  for (const auto& [uid, entry] : workloads_) visit(entry.workload);
}

Evidence Index::evidence(const Workload& workload, const Gaps& gaps) const {
  Evidence evidence{
      .source = workload.source, .workload = &workload, .gaps = gaps, .notes = &notes_};
  const Family* own = family_of(workload.uid, workload.key.ns);
  if (own == nullptr) return evidence;
  evidence.revisions = own->revisions;
  if (workload.source != Source::Deployment) {
    evidence.pods.push_back({workload.uid, own->pods});
    return evidence;
  }
  for (const Revision& revision : own->revisions) {
    if (const Family* family = family_of(revision.uid, workload.key.ns)) {
      evidence.pods.push_back({revision.uid, family->pods});
    }
  }
  return evidence;
}

}  // namespace rootward::rollout::detail
