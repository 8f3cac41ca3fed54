// Filling a snapshot from a cluster, with one list of each kind that is needed.
#include <fmt/core.h>
#include <algorithm>

#include "rootward/kube/detail/listing.hpp"
#include "snapshot/snapshot_impl.hpp"

namespace rootward::rollout {

using detail::TrackedKind;

Snapshot Snapshot::take(const Client& client, const SnapshotOptions& options) {
  Snapshot snapshot;
  snapshot.impl_->take(client, options);
  return snapshot;
}

void Snapshot::Impl::take(const Client& client, const SnapshotOptions& options) {
  std::set<const TrackedKind*> named;
  for (const Kind& kind : options.kinds) named.insert(&detail::workload_kind(kind));
  const auto wanted = [&](const TrackedKind* type) {
    return type->is_workload() && (named.empty() || named.contains(type));
  };
  const ListOptions all{.ns = options.ns};
  ListOptions chosen = all;
  if (!options.name.empty()) {
    chosen.field_selector = rootward::detail::field_equals("metadata.name", options.name);
  }

  refused_.emplace();
  // Owners come first, so what a status reports exists by the time that it is listed.
  for (const TrackedKind* type : detail::built_in_kinds()) {
    const bool is_evidence = std::ranges::any_of(workloads_, [&](const auto& entry) {
      return type == &detail::pod_kind() || entry.second.type->has_revisions_of(*type);
    });
    if (!is_evidence && !wanted(type)) continue;
    try {
      list(client, *type, is_evidence ? all : chosen, named.contains(type));
    } catch (const Error& error) {
      const bool required = type->role == TrackedKind::Role::Workload || named.contains(type);
      const bool refused =
          error.code() == ErrorCode::Forbidden || error.code() == ErrorCode::Denied;
      if (required || !refused) throw;
      warnings_.emplace_back(error.what());
      refused_->insert(type);
    }
    std::erase_if(workloads_, [&](const auto& entry) {
      return !wanted(entry.second.type) ||
             (!options.name.empty() && entry.second.key.name != options.name);
    });
  }
  const auto is_unfinished = [this, now = std::chrono::system_clock::now()](const auto& entry) {
    return assess(*entry.second.type, entry.second.key, now, {}).phase() != Phase::Complete;
  };
  if (std::ranges::any_of(workloads_, is_unfinished)) take_events(client, all);
}

void Snapshot::Impl::list(const Client& client, const TrackedKind& type, const ListOptions& options,
                          bool revisions_too) {
  const auto restart = [&] {
    for (auto& [ns, index] : indexes_) index.sweep(type, {}, 1);  // nothing has that mark
    std::erase_if(workloads_, [&](const auto& entry) { return entry.second.type == &type; });
  };
  // A template may be compared with that of an object which is added as JSON.
  const bool has_template = type.is_workload() || type.is_revision();
  rootward::detail::list_items(
      has_template ? client : rootward::detail::with_protobuf(client), type.kind,
      [&](const Item& item) { put(item, revisions_too); }, restart, options);
}

// For some kinds they only add detail, and a diagnosis says why that is missing.
void Snapshot::Impl::take_events(const Client& client, const ListOptions& options) try {
  list(client, detail::event_kind(), options, false);
} catch (const Error& error) {
  if (error.code() == ErrorCode::Stopped) throw;
  const auto needs_them = [](const auto& entry) { return entry.second.type->needs_events(); };
  if (std::ranges::any_of(workloads_, needs_them)) {
    warnings_.push_back(fmt::format("rollouts are judged without Events: {}", error.what()));
  }
}

}  // namespace rootward::rollout
