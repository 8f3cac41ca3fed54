// The fields that the workload kinds of the group apps share, and how they become a projection.
// Each kind's file has the tables that fill them. Pure functions.
#pragma once

#include "kinds/decode/metadata.hpp"

namespace rootward::rollout::detail {

using rootward::detail::stable_hash;
using rootward::detail::template_digest;

struct Spec {
  std::int64_t replicas = 1;
  std::uint64_t digest = 0;
  std::string strategy;
  std::string pod_management;
  std::int64_t min_ready_seconds = 0;
  std::int64_t progress_deadline_seconds = 0;
  std::int64_t partition = 0;
  std::int64_t first_ordinal = 0;
  bool paused = false;
};

struct Status {
  std::int64_t observed_generation = 0;
  std::int64_t desired = 0;
  std::int64_t replicas = 0;
  std::int64_t ready = 0;
  std::int64_t current = 0;
  std::int64_t updated = 0;
  std::optional<std::int64_t> available;
  std::string current_revision;
  std::string update_revision;
  std::vector<Condition> conditions;
};

struct Record {
  Metadata meta;
  Spec spec;
  std::optional<Status> status;
  std::int64_t revision = 0;
};

inline constexpr auto kMeta = child<&Record::meta>("metadata", 1, kMetadata);
inline constexpr auto kReplicas = integer<&Spec::replicas>("replicas", 1);
inline constexpr auto kStrategyType = text<&Spec::strategy>("type", 1);
inline constexpr std::array kStrategy{kStrategyType};

constexpr auto workload_fields(const auto& spec, const auto& status) {
  return std::array{kMeta, child<&Record::spec>("spec", 2, spec),
                    child<&Record::status>("status", 3, status)};
}

Record read_record(const Item& item, const auto& fields, bool keeps_labels) {
  Record record;
  record.meta.keeps_labels = keeps_labels;
  decode(item, fields, record);
  return record;
}

Workload workload_from(const TrackedKind& type, const Record& record);
Revision revision_from(const TrackedKind& type, const Record& record);
Projection projection_of(Workload workload);

// Of the revisions that fit, the one that was created first. Null if none does.
const Revision* oldest_revision(std::span<const Revision> revisions,
                                const std::function<bool(const Revision&)>& fits);

// Whether it has as many Pods as it wants, and all are Ready.
inline bool totals_are_right(const Workload& workload) {
  return workload.replicas == workload.wanted && workload.ready == workload.wanted;
}

}  // namespace rootward::rollout::detail
