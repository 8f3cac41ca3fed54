#include "kinds/decode/object_kind.hpp"

#include "judge/judge.hpp"
#include "kinds/decode/workload_record.hpp"
#include "rootward/rollout/kinds.hpp"
#include "status/status.hpp"

namespace rootward::rollout::detail {
namespace {

// An API server gives every object the first three.
bool was_applied(const Object& object) {
  return !object.uid().empty() || !object.resource_version().empty() ||
         !object["metadata"]["creationTimestamp"].is_null() ||
         std::ranges::any_of(object["status"].members(),
                             [](const auto& member) { return member.value != Json::parse("{}"); });
}

// Without a status subresource, each write of the status raises the generation too.
std::uint64_t digest_of_what_is_asked(Json object) {
  if (object["metadata"]["generation"].is_null()) return 1;
  object.erase("metadata");
  object.erase("status");
  return stable_hash(object.dump()) | 1U;
}

Reading read_object(const ReadObject& read, const TrackedKind& type, const Object& object,
                    const ReadOptions& options) {
  if (object.deleting()) return {.reason = Reason::Deleting, .message = "it is being deleted"};
  if (!was_applied(object)) return {.message = "it has no status, so it was never applied"};
  Reading own = read(type, object);
  const bool may_lag = own.has_status && is_custom_resource(type.kind);
  Reading reading = apply_status_rules(std::move(own), object, options.rules);
  if (may_lag) reading.spec_changed = unanswered_change(object);
  return reading;
}

}  // namespace

Workload workload_with(Reading reading, const TrackedKind& type, const Item& item,
                       bool keeps_labels) {
  static constexpr std::array kOnlyMetadata{kMeta};
  Workload workload = workload_from(type, read_record(item, kOnlyMetadata, keeps_labels));
  workload.applied = workload.observed = true;
  workload.template_digest = 1;
  reading.message = shortened(reading.message);
  workload.reading = Boxed(std::move(reading));
  return workload;
}

TrackedKind object_kind(Kind kind, std::string_view resource, ReadObject read) {
  const auto project = [read = std::move(read)](const TrackedKind& type, const Item& item,
                                                const ReadOptions& options) {
    Object object = item.object();
    Reading reading = read_object(read, type, object, options);
    reading.revision = std::max<std::int64_t>(object.generation(), 1);
    Workload workload = workload_with(std::move(reading), type, item, options.keeps_labels);
    workload.template_digest = digest_of_what_is_asked(std::move(object));
    return projection_of(std::move(workload));
  };
  return {
      .kind = std::move(kind), .resource = resource, .project = project, .judge = judge_by_status};
}

}  // namespace rootward::rollout::detail
