// An author's CustomKind, as one more kind. Its function gives the verdict, so it has no rules.
#include "causes/reason_table.hpp"
#include "kinds/decode/workload_record.hpp"
#include "kinds/registry.hpp"
#include "model/private_access.hpp"

namespace rootward::rollout::detail {
namespace {

Reading reading_of(const Assessment& given) {
  return {.reason = given.reason,
          .message = given.message,
          .replicas = given.replicas,
          .revision = given.revision,
          .cause = given.cause};
}

Judgement judge_assessment(const Reading& given) {
  const Phase phase = phase_of(given.reason);
  const bool has_own_cause = phase == Phase::TimedOut && given.cause != Cause::None;
  return {.phase = phase,
          .reason = given.reason,
          .cause = has_own_cause ? given.cause : cause_of(given.reason),
          .message = given.message.empty() ? std::string(to_string(given.reason)) : given.message,
          .replicas = given.replicas,
          .progress = progress_from(given.replicas),
          .authors_words = true,
          .old_pods = given.replicas.old > 0};
}

// If the author's function throws, the revision is left at zero, which starts nothing.
Assessment ask(const CustomKind& custom, const Object& object) try {
  Assessment given = custom.assess(object);
  if (given.revision == 0) given.revision = std::max<std::int64_t>(object.generation(), 1);
  return given;
} catch (const std::exception& error) {
  return {.message = std::string("it could not be judged: ") + error.what()};
}

Projection project_custom(const TrackedKind& type, const Item& item, const CustomKind& custom) {
  const Object object = item.object();
  Assessment assessment = ask(custom, object);
  assessment.message = shortened(assessment.message);
  if (object.deleting()) assessment.reason = Reason::Deleting;

  Workload workload{.uid = Uid::of(object.uid()),
                    .type = &type,
                    .key = object.key(),
                    .labels = PackedLabels(object.labels())};
  if (const auto controller = object.controller()) workload.controller = Boxed(*controller);
  workload.created =
      Stamp(parse_time(object["metadata"]["creationTimestamp"].string_or("")).value_or(Time()));
  workload.generation = object.generation();
  workload.observed = true;
  workload.template_digest = static_cast<std::uint64_t>(assessment.revision);
  workload.reading = Boxed(reading_of(assessment));
  return projection_of(std::move(workload));
}

}  // namespace

TrackedKind describe_kind(const CustomKind& custom) {
  return {.kind = custom.kind,
          .project = [custom](const TrackedKind& type, const Item& item,
                              const ReadOptions&) { return project_custom(type, item, custom); },
          .judge = [](const Evidence& evidence, Time, const AssessOptions&,
                      const Observed&) { return judge_assessment(*evidence.workload->reading); }};
}

}  // namespace rootward::rollout::detail

namespace rootward::rollout {

Verdict to_verdict(Kind kind, Key key, const Assessment& assessment) {
  return detail::Access::verdict(std::move(kind), std::move(key), assessment.revision,
                                 detail::judge_assessment(detail::reading_of(assessment)));
}

}  // namespace rootward::rollout
