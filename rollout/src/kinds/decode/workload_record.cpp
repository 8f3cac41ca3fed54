#include "kinds/decode/workload_record.hpp"

#include <fmt/core.h>
#include <tuple>

namespace rootward::rollout::detail {
namespace {

Boxed<FailedCreate> failed_create_in(const Status& status) {
  const Condition* failure = find_condition(status.conditions, "ReplicaFailure");
  const bool refused = failure && failure->status == "True" && failure->reason == "FailedCreate";
  return refused ? Boxed(failed_create_from(failure->message, Stamp(failure->changed)))
                 : Boxed<FailedCreate>();
}

void read_status(const Status& status, Workload& workload) {
  workload.replicas = counter(status.replicas);
  workload.updated = counter(status.updated);
  workload.ready = counter(status.ready);
  workload.available = counter(status.available.value_or(0));
  workload.current = counter(status.current);
  workload.current_revision = stable_hash(status.current_revision);
  workload.update_revision = stable_hash(status.update_revision);
  workload.failed_create = failed_create_in(status);
  // A manifest has no generation to be behind, and `kubectl create --dry-run` gives it zeros.
  const bool written = status.observed_generation > 0 || status.replicas > 0;
  workload.observed = written && status.observed_generation >= workload.generation;
}

Boxed<AnnotatedLimits> annotated_limits(const Metadata& meta) {
  AnnotatedLimits limits;
  const auto read = [&limits](const std::optional<std::string>& text, std::string_view name,
                              bool may_be_off) -> std::optional<Duration> {
    if (!text) return {};
    const std::optional<Duration> limit = parse_duration(*text);
    if (limit && (may_be_off || *limit > Duration())) return limit;
    limits.warnings += fmt::format(
        " (ignored rootward.io/{}: {} is not {} duration such as 90s or 10m)", name,
        rootward::detail::in_quotes(truncated(*text, 64)), may_be_off ? "0 or a" : "a positive");
    return {};
  };
  limits.hard = read(meta.timeout, "timeout", false);
  limits.health_check = read(meta.health_check_timeout, "health-check-timeout", true);
  limits.rollout = read(meta.rollout_timeout, "rollout-timeout", true);
  limits.stable_for = read(meta.stable_for, "stable-for", true);
  limits.crash_loop_grace = read(meta.crash_loop_grace, "crash-loop-grace", true);
  return limits == AnnotatedLimits() ? Boxed<AnnotatedLimits>()
                                     : Boxed<AnnotatedLimits>(std::move(limits));
}

}  // namespace

Workload workload_from(const TrackedKind& type, const Record& record) {
  const Metadata& meta = record.meta;
  const Spec& spec = record.spec;
  Workload workload{
      .uid = meta.identity(type.kind),
      .type = &type,
      .key = {meta.ns, meta.name},
      .labels = PackedLabels(meta.labels),
      .created = Stamp(meta.created),
      .deleting = meta.deletion.has_value(),
      .skipped = meta.skipped,
      .generation = meta.generation,
      .template_generation = counter(meta.template_generation),
      .template_digest = spec.digest,
      .wanted = counter(spec.replicas),
      .min_ready_seconds = counter(spec.min_ready_seconds),
      .progress_deadline_seconds = counter(spec.progress_deadline_seconds),
      .partition = counter(spec.partition),
      .first_ordinal = counter(spec.first_ordinal),
      .paused = spec.paused,
      .recreate = spec.strategy == "Recreate",
      .on_delete = spec.strategy == "OnDelete",
      .parallel = spec.pod_management == "Parallel",
  };
  if (auto controller = meta.controller()) {
    workload.controller = Boxed<OwnerReference>(std::move(*controller));
  }
  workload.annotated_limits = annotated_limits(meta);
  read_status(record.status.value_or(Status()), workload);
  workload.applied = record.status && (workload.observed || meta.generation > 0);
  return workload;
}

Revision revision_from(const TrackedKind& type, const Record& record) {
  Revision revision{.uid = record.meta.identity(type.kind),
                    .number = std::max(record.revision, record.meta.revision_number),
                    .template_digest = record.spec.digest,
                    .created = Stamp(record.meta.created)};
  revision.name = Name(record.meta.name);
  if (record.status) revision.failed_create = failed_create_in(*record.status);
  return revision;
}

Projection projection_of(Workload workload) {
  Projection projection{.type = workload.type, .uid = workload.uid, .ns = workload.key.ns};
  projection.value = std::move(workload);
  return projection;
}

const Revision* oldest_revision(std::span<const Revision> revisions,
                                const std::function<bool(const Revision&)>& fits) {
  const auto age = [](const Revision& one) {
    return std::tuple(one.created, one.name.view(), one.uid);
  };
  const Revision* oldest = nullptr;
  for (const Revision& revision : revisions) {
    if (fits(revision) && (oldest == nullptr || age(revision) < age(*oldest))) oldest = &revision;
  }
  return oldest;
}

}  // namespace rootward::rollout::detail
