#include "rootward/rollout/snapshot.hpp"

#include "model/private_access.hpp"
#include "snapshot/snapshot_impl.hpp"

namespace rootward::rollout {

void Snapshot::Impl::put(const Item& item, bool revisions_too) {
  detail::Projection projection = detail::project(item);
  detail::Index& index = indexes_[projection.ns];
  if (auto* workload = std::get_if<detail::Workload>(&projection.value)) {
    index.erase(projection.uid);  // an earlier copy may have been a Deployment's
    keep(std::move(*workload));
    return;
  }
  if (revisions_too && projection.type->is_workload()) keep(detail::project_workload(item));
  index.put(std::move(projection));
}

// If names collide, keeps the newest.
void Snapshot::Impl::keep(detail::Workload workload) {
  const auto [entry, added] =
      workloads_.try_emplace({workload.key.ns, workload.kind().name(), workload.key.name});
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
    const detail::TrackedKind* parent = owner != nullptr ? detail::find_kind(owner->kind) : nullptr;
    shown.top_level_ = parent == nullptr || !parent->has_revisions_of(*workload.type);
    for (std::set<std::string_view> seen{""}; owner != nullptr && seen.insert(owner->uid).second;) {
      shown.owners_.push_back(*owner);
      const auto next = impl_->controllers_.find(owner->uid);
      owner = next == impl_->controllers_.end() ? nullptr : &next->second;
    }
  }
  return all;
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
  const auto found = workloads_.find({key.ns, type.kind.name(), key.name});
  const detail::Evidence evidence =
      found == workloads_.end()
          ? detail::Evidence{.type = &type}
          : indexes_.at(key.ns).evidence(found->second, missing_for(found->second));
  detail::Judgement judgement = detail::judge(evidence, now, options);
  const bool numbered = judgement.revision && evidence.workload->observed;
  const std::int64_t revision = numbered ? detail::revision_number(evidence, judgement) : 0;
  return detail::Access::verdict(type.kind, key, revision, std::move(judgement));
}

Snapshot::Snapshot() : impl_(std::make_unique<Impl>()) {}
Snapshot::Snapshot(Snapshot&&) noexcept = default;
Snapshot& Snapshot::operator=(Snapshot&&) noexcept = default;
Snapshot::~Snapshot() = default;

Verdict Snapshot::assess(const Kind& kind, const Key& key, Time now,
                         const AssessOptions& options) const {
  return impl_->assess(detail::workload_kind(kind), key, now, options);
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
