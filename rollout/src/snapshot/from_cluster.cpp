// Filling a snapshot from a cluster, with one list of each kind that is needed.
#include <fmt/core.h>
#include <algorithm>

#include "rootward/kube/detail/listing.hpp"
#include "snapshot/snapshot_impl.hpp"

namespace rootward::rollout {

using detail::TrackedKind;

namespace {

bool is_forbidden(const Error& error) {
  return error.code() == ErrorCode::Forbidden || error.code() == ErrorCode::Denied;
}

}  // namespace

Snapshot Snapshot::take(const Client& client, const SnapshotOptions& options) {
  Snapshot snapshot(options);
  snapshot.impl_->take(client);
  return snapshot;
}

void Snapshot::Impl::take(const Client& client) {
  std::set<const TrackedKind*> named;
  for (const Kind& kind : options_.kinds) named.insert(detail::find_kind(kind));
  const auto wanted = [&](const TrackedKind* type) {
    return type->is_workload() && (named.empty() || is_named(type->kind));
  };
  const ListOptions all{.ns = options_.ns};
  ListOptions chosen = all;
  if (!options_.name.empty()) {
    chosen.field_selector = rootward::detail::field_equals("metadata.name", options_.name);
  }

  refused_.emplace();
  // Owners come first, so what a status reports exists by the time that it is listed.
  take_other_kinds(client, chosen);
  for (const TrackedKind* type : detail::built_in_kinds()) {
    const bool of_pods = type == &detail::pod_kind();
    const bool is_evidence = std::ranges::any_of(workloads_, [&](const auto& entry) {
      const TrackedKind& owner = *entry.second.type;
      return of_pods ? owner.rules.has_value() : owner.has_revisions_of(*type);
    });
    if (!is_evidence && !wanted(type) && !is_named(type->kind)) continue;
    try {
      list(client, *type, is_evidence ? all : chosen, named.contains(type));
    } catch (const Error& error) {
      const bool required =
          type->role == TrackedKind::Role::Workload || (named.contains(type) && !of_pods);
      if (required || !is_forbidden(error)) throw;
      if (of_pods && is_named(type->kind)) refused_kinds_.emplace(type->kind, error);
      if (is_evidence || !of_pods) warnings_.emplace_back(error.what());
      refused_->insert(type);
    }
    std::erase_if(workloads_, [&](const auto& entry) {
      return (!entry.second.reading && !wanted(entry.second.type)) ||
             (!options_.name.empty() && entry.second.key.name != options_.name);
    });
  }
  const auto is_unfinished = [this, now = std::chrono::system_clock::now()](const auto& entry) {
    return assess(*entry.second.type, entry.second.key, now, {}).phase() != Phase::Complete;
  };
  if (std::ranges::any_of(workloads_, is_unfinished)) take_events(client, all);
}

void Snapshot::Impl::take_other_kinds(const Client& client, const ListOptions& options) {
  std::set<const TrackedKind*> listed;
  for (const auto* kinds : {&options_.kinds, &options_.more_kinds}) {
    for (const Kind& kind : *kinds) try {
        const TrackedKind* known = detail::find_kind(kind);
        if (known != nullptr && (known->is_workload() || known == &detail::pod_kind())) continue;
        const TrackedKind* type = known_kind(kind);
        if (type == nullptr) {
          const std::optional<ApiResource> resource = client.find_resource(kind);
          if (!resource) continue;  // its definition may be yet to come
          const std::pair name(std::string(kind.group()), kind.name());
          type = &described_.emplace(name, detail::describe_kind(client, *resource)).first->second;
        }
        if (listed.insert(type).second) list(client, *type, options, false);
      } catch (const Error& error) {
        if (is_forbidden(error)) {
          refused_kinds_.emplace(kind, error);
        } else if (error.code() != ErrorCode::NotServed) {
          throw;
        }
      }
  }
}

void Snapshot::Impl::list(const Client& client, const TrackedKind& type, ListOptions options,
                          bool parts_too) {
  const auto restart = [&] {
    for (auto& [ns, index] : indexes_) index.sweep(type, {}, 1);  // nothing has that mark
    std::erase_if(workloads_, [&](const auto& entry) { return entry.second.kind() == type.kind; });
  };
  // A template may be compared with that of an object which is added as JSON.
  const bool as_json = !type.protobuf || type.is_workload() || type.is_revision();
  options.metadata_only = detail::fetches_metadata_only(type, options_.status_rules);
  rootward::detail::list_items(
      as_json ? client : rootward::detail::with_protobuf(client), type.kind,
      [&](const Item& item) { put(type, item, parts_too); }, restart, options);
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
