// From encoded workloads and revisions to the model.
#include <fmt/core.h>
#include <charconv>
#include <functional>

#include "causes/signs.hpp"
#include "judge/traits.hpp"
#include "read/records.hpp"
#include "read/seen_event.hpp"
#include "rootward/kube/error.hpp"

namespace rootward::rollout::detail {
namespace {

using rootward::detail::json_group;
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

constexpr auto kMeta = child<&Record::meta>("metadata", 1, kMetadata);
constexpr auto kReplicas = integer<&Spec::replicas>("replicas", 1);
constexpr auto kStrategyType = text<&Spec::strategy>("type", 1);
constexpr std::array kStrategy{kStrategyType};

constexpr auto workload_fields(const auto& spec, const auto& status) {
  return std::array{kMeta, child<&Record::spec>("spec", 2, spec),
                    child<&Record::status>("status", 3, status)};
}

constexpr std::array kDeploymentSpec{
    kReplicas,
    template_digest<&Spec::digest>("template", 3),
    group("strategy", 4, kStrategy),
    integer<&Spec::min_ready_seconds>("minReadySeconds", 5),
    flag<&Spec::paused>("paused", 7),
    integer<&Spec::progress_deadline_seconds>("progressDeadlineSeconds", 9),
};
constexpr auto kDeploymentCondition = std::apply(
    [](auto... common) {
      return std::array{common..., timestamp<&Condition::updated>("lastUpdateTime", 6)};
    },
    condition_fields(7, 4));
constexpr std::array kDeploymentStatus{
    integer<&Status::observed_generation>("observedGeneration", 1),
    integer<&Status::replicas>("replicas", 2),
    integer<&Status::updated>("updatedReplicas", 3),
    integer<&Status::available>("availableReplicas", 4),
    each<&Status::conditions>("conditions", 6, kDeploymentCondition),
    integer<&Status::ready>("readyReplicas", 7),
};

constexpr std::array kPartition{integer<&Spec::partition>("partition", 1)};
constexpr std::array kPartitionedStrategy{kStrategyType, group("rollingUpdate", 2, kPartition)};
constexpr std::array kOrdinals{integer<&Spec::first_ordinal>("start", 1)};
constexpr std::array kStatefulSetSpec{
    kReplicas,
    template_digest<&Spec::digest>("template", 3),
    text<&Spec::pod_management>("podManagementPolicy", 6),
    group("updateStrategy", 7, kPartitionedStrategy),
    integer<&Spec::min_ready_seconds>("minReadySeconds", 9),
    group("ordinals", 11, kOrdinals),
};
constexpr std::array kStatefulSetStatus{
    integer<&Status::observed_generation>("observedGeneration", 1),
    integer<&Status::replicas>("replicas", 2),
    integer<&Status::ready>("readyReplicas", 3),
    integer<&Status::current>("currentReplicas", 4),
    integer<&Status::updated>("updatedReplicas", 5),
    text<&Status::current_revision>("currentRevision", 6),
    text<&Status::update_revision>("updateRevision", 7),
    integer<&Status::available>("availableReplicas", 11),
};

constexpr std::array kDaemonSetSpec{
    template_digest<&Spec::digest>("template", 2),
    group("updateStrategy", 3, kStrategy),
    integer<&Spec::min_ready_seconds>("minReadySeconds", 4),
};
constexpr std::array kDaemonSetStatus{
    integer<&Status::replicas>("currentNumberScheduled", 1),
    integer<&Status::desired>("desiredNumberScheduled", 3),
    integer<&Status::ready>("numberReady", 4),
    integer<&Status::observed_generation>("observedGeneration", 5),
    integer<&Status::updated>("updatedNumberScheduled", 6),
    integer<&Status::available>("numberAvailable", 7),
};

constexpr std::array kReplicaSetSpec{
    kReplicas,
    template_digest<&Spec::digest>("template", 3),
    integer<&Spec::min_ready_seconds>("minReadySeconds", 4),
};
constexpr auto kReplicaSetCondition = condition_fields(3, 4);
constexpr std::array kReplicaSetStatus{
    integer<&Status::replicas>("replicas", 1),
    integer<&Status::observed_generation>("observedGeneration", 3),
    integer<&Status::ready>("readyReplicas", 4),
    integer<&Status::available>("availableReplicas", 5),
    each<&Status::conditions>("conditions", 6, kReplicaSetCondition),
};

// In the order of Source.
constexpr std::array kWorkloads{
    workload_fields(kDeploymentSpec, kDeploymentStatus),
    workload_fields(kStatefulSetSpec, kStatefulSetStatus),
    workload_fields(kDaemonSetSpec, kDaemonSetStatus),
    workload_fields(kReplicaSetSpec, kReplicaSetStatus),
};

constexpr std::array kIdentity{kMeta};
constexpr std::array kControllerRevision{kMeta, integer<&Record::revision>("revision", 3)};
constexpr std::array kSavedSpec{template_digest<&Spec::digest>("template", 0)};
constexpr std::array kSavedWorkload{child<&Record::spec>("spec", 0, kSavedSpec)};
constexpr std::array kRevisionData{json_group("data", 2, kSavedWorkload)};

std::int64_t number_in(std::string_view digits) {
  std::int64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

Boxed<Refusal> refusal_from(const Condition& condition) {
  return Boxed(detail::refusal_from(condition.message, Stamp(condition.changed)));
}

Boxed<Refusal> refusal_in(const Status& status) {
  const Condition* failure = find_condition(status.conditions, "ReplicaFailure");
  const bool refused = failure && failure->status == "True" && failure->reason == "FailedCreate";
  return refused ? refusal_from(*failure) : Boxed<Refusal>();
}

void read_progressing(const Condition& condition, Workload& workload) {
  const std::string& reason = condition.reason;
  workload.progressing_updated = Stamp(condition.updated);
  if (reason == "NewReplicaSetAvailable") {
    workload.progressing = Progressing::Available;
    const auto parts = rootward::detail::split(condition.message, '"');
    if (parts.size() == 3) workload.current_revision = stable_hash(parts[1]);
  } else if (reason == "ReplicaSetCreateError") {
    workload.progressing = Progressing::CreateError;
    workload.create_error = refusal_from(condition);
  } else if (reason == "ProgressDeadlineExceeded") {
    workload.progressing = Progressing::Exceeded;
    workload.deadline_message = Boxed<std::string>(kept(condition.message));
  } else {
    workload.progressing = condition.status == "True" ? Progressing::Moving : Progressing::Other;
  }
}

void read_status(const Status& status, Workload& workload) {
  workload.replicas = counter(status.replicas);
  workload.updated = counter(status.updated);
  workload.ready = counter(status.ready);
  workload.available = counter(status.available.value_or(0));
  workload.current = counter(status.current);
  workload.current_revision = stable_hash(status.current_revision);
  workload.update_revision = stable_hash(status.update_revision);
  workload.refusal = refusal_in(status);
  if (const Condition* progressing = find_condition(status.conditions, "Progressing")) {
    read_progressing(*progressing, workload);
  }
  // A manifest has no generation to be behind, and `kubectl create --dry-run` gives it zeros.
  const bool written = status.observed_generation > 0 || status.replicas > 0;
  workload.observed = written && status.observed_generation >= workload.generation;

  if (workload.source == Source::DaemonSet) workload.wanted = counter(status.desired);
  if (workload.source == Source::ReplicaSet) workload.updated = workload.replicas;
  if (workload.source == Source::StatefulSet) {
    // Old servers wrote neither counter. Only protobuf spells out an `updated` of zero.
    if (!status.available && status.ready == status.replicas && workload.min_ready_seconds == 0) {
      workload.available = workload.ready;
    }
    if (workload.updated == 0 && status.current_revision == status.update_revision) {
      workload.updated = workload.current;
    }
  }
}

Boxed<OwnLimits> own_limits(const Metadata& meta) {
  OwnLimits limits;
  const auto read = [&limits](const std::optional<std::string>& text, std::string_view name,
                              bool may_be_off) -> std::optional<Duration> {
    if (!text) return {};
    const std::optional<Duration> limit = parse_duration(*text);
    if (limit && (may_be_off || *limit > Duration())) return limit;
    limits.complaints += fmt::format(
        " (ignored rootward.io/{}: {} is not {} duration such as 90s or 10m)", name,
        rootward::detail::in_quotes(truncated(*text, 64)), may_be_off ? "0 or a" : "a positive");
    return {};
  };
  limits.hard = read(meta.timeout, "timeout", false);
  limits.health_check = read(meta.health_check_timeout, "health-check-timeout", true);
  limits.rollout = read(meta.rollout_timeout, "rollout-timeout", true);
  limits.stable_for = read(meta.stable_for, "stable-for", true);
  limits.crash_loop_grace = read(meta.crash_loop_grace, "crash-loop-grace", true);
  return limits == OwnLimits() ? Boxed<OwnLimits>() : Boxed<OwnLimits>(std::move(limits));
}

Workload workload_from(Source source, const Record& record) {
  const Metadata& meta = record.meta;
  const Spec& spec = record.spec;
  Workload workload{
      .uid = meta.identity(kind_of(source)),
      .source = source,
      .key = {meta.ns, meta.name},
      .labels = PackedLabels(meta.labels),
      .created = Stamp(meta.created),
      .deleting = meta.deletion.has_value(),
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
  workload.own_limits = own_limits(meta);
  read_status(record.status.value_or(Status()), workload);
  workload.applied = record.status && (workload.observed || meta.generation > 0);
  return workload;
}

Revision revision_from(Source source, const Record& record) {
  Revision revision{.uid = record.meta.identity(kind_of(source)),
                    .number = std::max(record.revision, record.meta.revision_number),
                    .template_digest = record.spec.digest,
                    .created = Stamp(record.meta.created)};
  revision.name = Name(record.meta.name);
  if (record.status) revision.refusal = refusal_in(*record.status);
  return revision;
}

Projection project_controller_revision(const Item& item) {
  Record record;
  decode(item, kControllerRevision, record);
  auto [projection, owner] = record.meta.placed(Source::ControllerRevision);
  if (owner != Source::StatefulSet && owner != Source::DaemonSet) return std::move(projection);

  decode(item, kRevisionData, record);  // only now: other controllers keep anything there
  Revision revision = revision_from(Source::ControllerRevision, record);
  revision.pod_label =
      owner == Source::DaemonSet ? record.meta.revision_label : stable_hash(record.meta.name);
  projection.value = std::move(revision);
  return std::move(projection);
}

std::pair<Source, Record> decode_workload(const Item& item, bool keeps_labels) {
  const std::optional<Source> source = source_of(item.kind());
  if (!source || !is_workload(*source)) {
    throw Error(ErrorCode::BadInput,
                fmt::format("{} is not a workload", printable(item.kind().name())));
  }
  Record record;
  record.meta.keeps_labels = keeps_labels;
  decode(item, kWorkloads.at(static_cast<std::size_t>(*source)), record);
  return {*source, std::move(record)};
}

}  // namespace

void Metadata::label(std::string_view key, std::string_view value) {
  if (keeps_labels) labels.insert_or_assign(std::string(key), std::string(value));
  if (key == "controller-revision-hash") revision_label = stable_hash(value);
  if (key == "pod-template-generation") template_generation = number_in(value);
}

void Metadata::annotation(std::string_view key, std::string_view value) {
  if (key == "rootward.io/timeout") timeout = value;
  if (key == "rootward.io/health-check-timeout") health_check_timeout = value;
  if (key == "rootward.io/rollout-timeout") rollout_timeout = value;
  if (key == "rootward.io/stable-for") stable_for = value;
  if (key == "rootward.io/crash-loop-grace") crash_loop_grace = value;
  if (key == "kubectl.kubernetes.io/default-container") default_container = value;
  if (key == "deployment.kubernetes.io/revision") revision_number = number_in(value);
  if (key == "deprecated.daemonset.template.generation") template_generation = number_in(value);
}

std::optional<OwnerReference> Metadata::controller() const {
  for (const OwnerRecord& owner : owners) {
    if (owner.controller) {
      return OwnerReference{Kind(owner.api_version, owner.kind), owner.name, owner.uid};
    }
  }
  return {};
}

Uid Metadata::identity(const Kind& kind) const {
  // No owner reference can name a derived identity, so such an object owns nothing.
  return uid.empty() ? Uid::of(fmt::format("\n{}/{}/{}", kind.name(), ns, name)) : Uid::of(uid);
}

std::pair<Projection, std::optional<Source>> Metadata::placed(Source source) const {
  Projection projection{source, identity(kind_of(source)), {}, ns};
  const auto owner =
      std::find_if(owners.begin(), owners.end(), std::mem_fn(&OwnerRecord::controller));
  if (owner == owners.end()) return {std::move(projection), std::nullopt};
  projection.owner = Uid::of(owner->uid);
  return {std::move(projection), source_of({owner->api_version, owner->kind})};
}

Projection project(const Item& item, bool keeps_labels) {
  const std::optional<Source> known = source_of(item.kind());
  if (known == Source::Pod) return project_pod(item);
  if (known == Source::Event) return read_event(item).projection();
  if (known == Source::ControllerRevision) return project_controller_revision(item);

  const auto [source, record] = decode_workload(item, keeps_labels);
  auto [projection, owner] = record.meta.placed(source);
  if (source == Source::ReplicaSet && owner == Source::Deployment) {
    projection.value = revision_from(source, record);
  } else {
    projection.value = workload_from(source, record);
  }
  return std::move(projection);
}

Workload project_workload(const Item& item) {
  const auto [source, record] = decode_workload(item, true);
  return workload_from(source, record);
}

Uid project_uid(const Item& item) {
  Record record;
  decode(item, kIdentity, record);
  return record.meta.identity(item.kind());
}

}  // namespace rootward::rollout::detail
