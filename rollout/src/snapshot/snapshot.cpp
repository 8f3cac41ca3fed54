#include "rootward/rollout/snapshot.hpp"

#include "model/private_access.hpp"
#include "snapshot/snapshot_impl.hpp"
#include "tracker/inferred_history.hpp"

namespace rootward::rollout {

using detail::TrackedKind;

Snapshot::Impl::Impl(SnapshotOptions options)
    : options_(std::move(options)),
      wanted_(detail::built_in_kinds().begin(), detail::built_in_kinds().end()) {
  for (const TrackedKind* type : detail::optional_kinds()) {
    if (options_.every_kind || is_named(type->kind)) wanted_.insert(type);
  }
}

bool Snapshot::Impl::is_named(const Kind& kind) const {
  const auto is_it = [&](const Kind& named) { return named.same_as(kind); };
  return std::ranges::any_of(options_.kinds, is_it) ||
         std::ranges::any_of(options_.more_kinds, is_it);
}

const TrackedKind* Snapshot::Impl::known_kind(const Kind& kind) const {
  if (const TrackedKind* type = detail::find_judged_kind(kind)) {
    return wanted_.contains(type) ? type : nullptr;
  }
  const auto found = described_.find({std::string(kind.group()), kind.name()});
  return found == described_.end() ? nullptr : &found->second;
}

const TrackedKind* Snapshot::Impl::judged_kind(const Kind& kind) {
  if (const TrackedKind* type = known_kind(kind)) return type;
  if (!is_named(kind) && (!options_.every_kind || kind.same_as({"v1", "Node"}))) return nullptr;
  const std::pair name(std::string(kind.group()), kind.name());
  return &described_.emplace(name, detail::describe_kind(kind)).first->second;
}

void Snapshot::Impl::put(const TrackedKind& type, const Item& item, bool parts_too) {
  detail::Projection projection = type.project(type, item, {true, &wanted_, options_.status_rules});
  detail::Index& index = indexes_[projection.ns];
  if (auto* workload = std::get_if<detail::Workload>(&projection.value)) {
    index.erase(projection.uid);  // an earlier copy may have been a Deployment's
    keep(std::move(*workload));
    return;
  }
  if (parts_too && type.project_as_workload != nullptr) keep(type.project_as_workload(type, item));
  index.put(std::move(projection));
}

// If names collide, keeps the newest.
void Snapshot::Impl::keep(detail::Workload workload) {
  const auto [entry, added] = workloads_.try_emplace(
      {workload.key.ns, workload.kind().name(), workload.key.name, workload.kind().group()});
  const detail::Workload& other = entry->second;
  if (added || std::tie(workload.created, workload.uid) >= std::tie(other.created, other.uid)) {
    entry->second = std::move(workload);
  }
}

std::vector<Snapshot::Workload> Snapshot::workloads() const {
  std::vector<Workload> all;
  for (const auto& [identity, workload] : impl_->workloads_) {
    Workload& shown = all.emplace_back();
    shown.kind_ = workload.kind();
    shown.key_ = workload.key;
    shown.labels_ = workload.labels.unpack();
    const OwnerReference* owner = workload.controller.get();
    const TrackedKind* parent = owner != nullptr ? detail::find_judged_kind(owner->kind) : nullptr;
    shown.top_level_ =
        parent == nullptr || !(parent->has_revisions_of(*workload.type) ||
                               (parent->owns_pods() && workload.type == &detail::lone_pod_kind()));
    const auto odd = impl_->odd_uids_.find(workload.uid);
    shown.uid_ = odd != impl_->odd_uids_.end() ? odd->second : workload.uid.text();
    shown.created_ = workload.created.known();
    if (!workload.reading) shown.started_ = impl_->start_of(workload);
    for (std::set<std::string_view> seen{""}; owner != nullptr && seen.insert(owner->uid).second;) {
      shown.owners_.push_back(*owner);
      const auto next = impl_->controllers_.find(owner->uid);
      owner = next == impl_->controllers_.end() ? nullptr : &next->second;
    }
  }
  return all;
}

std::optional<Time> Snapshot::Impl::start_of(const detail::Workload& workload) const {
  const detail::Evidence evidence = evidence_of(workload);
  const detail::Judgement judgement = detail::judge(evidence, workload.created.time(), {});
  return std::max(detail::infer_history(evidence, judgement).started, workload.created).known();
}

detail::Evidence Snapshot::Impl::evidence_of(const detail::Workload& workload) const {
  return indexes_.at(workload.key.ns).evidence(workload, missing_for(workload));
}

// By namespace, so that adding one namespace's file never changes another's verdicts.
detail::MissingKinds Snapshot::Impl::missing_for(const detail::Workload& workload) const {
  if (refused_) return *refused_;
  detail::MissingKinds missing;
  for (const detail::TrackedKind* type : detail::built_in_kinds()) {
    const bool expected = type == &detail::pod_kind() ? workload.replicas > 0
                                                      : workload.type->has_revisions_of(*type);
    if (expected && !seen_.contains({type, workload.key.ns})) missing.insert(type);
  }
  return missing;
}

Verdict Snapshot::Impl::assess(const detail::TrackedKind& type, const Key& key, Time now,
                               const AssessOptions& options) const {
  const auto found = workloads_.find({key.ns, type.kind.name(), key.name, type.kind.group()});
  const detail::Evidence evidence =
      found == workloads_.end() ? detail::Evidence{.type = &type} : evidence_of(found->second);
  detail::Judgement judgement = detail::judge(evidence, now, options);
  const bool numbered = evidence.workload != nullptr && evidence.workload->observed &&
                        (judgement.revision || evidence.workload->reading);
  const std::int64_t revision = numbered ? detail::revision_number(evidence, judgement) : 0;
  return detail::Access::verdict(type.kind, key, revision, std::move(judgement));
}

Snapshot::Snapshot() : Snapshot(SnapshotOptions()) {}
Snapshot::Snapshot(const SnapshotOptions& options) : impl_(std::make_unique<Impl>(options)) {}
Snapshot::Snapshot(Snapshot&&) noexcept = default;
Snapshot& Snapshot::operator=(Snapshot&&) noexcept = default;
Snapshot::~Snapshot() = default;

Verdict Snapshot::assess(const Kind& kind, const Key& key, Time now,
                         const AssessOptions& options) const {
  if (const TrackedKind* type = impl_->known_kind(kind))
    return impl_->assess(*type, key, now, options);
  if (impl_->options_.every_kind || impl_->is_named(kind)) {
    return impl_->assess(detail::describe_kind(kind), key, now, options);  // we have none of them
  }
  return impl_->assess(detail::workload_kind(kind), key, now, options);
}

const std::map<Kind, Error>& Snapshot::refused() const {
  return impl_->refused_kinds_;
}

const std::vector<std::string>& Snapshot::warnings() const {
  return impl_->warnings_;
}

Verdict assess(const Object& workload, const std::vector<Object>& owned, Time now,
               const AssessOptions& options) {
  const detail::TrackedKind& type = detail::workload_kind(workload.kind());
  Snapshot snapshot;
  snapshot.add(workload);
  for (const Object& object : owned) {
    // Another copy of the workload must not stand in for the one given.
    if (detail::find_kind(object.kind()) != &type) snapshot.add(object);
  }
  return snapshot.assess(workload.kind(), workload.key(), now, options);
}

}  // namespace rootward::rollout
