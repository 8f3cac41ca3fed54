#include "judge/custom_workload.hpp"

#include "read/records.hpp"

namespace rootward::rollout::detail {
namespace {

// The phase of a reason, and the cause that goes with it unless the author knows better.
std::pair<Phase, Cause> implied_by(Reason reason) {
  switch (reason) {
    case Reason::RolledOut:
    case Reason::NoPodsWanted:
      return {Phase::Complete, Cause::None};
    case Reason::InvalidImage:
      return {Phase::Failed, Cause::InvalidImage};
    case Reason::ImagePullFailed:
      return {Phase::Failed, Cause::ImagePullFailed};
    case Reason::BadContainerConfig:
      return {Phase::Failed, Cause::BadContainerConfig};
    case Reason::CrashLooping:
      return {Phase::Failed, Cause::CrashLooping};
    case Reason::CreateRejected:
      return {Phase::Failed, Cause::CreateRejected};
    case Reason::ProgressDeadlineExceeded:
    case Reason::HardTimeout:
    case Reason::HealthCheckTimeout:
    case Reason::RolloutTimeout:
      return {Phase::TimedOut, Cause::Unknown};
    case Reason::DeploymentPaused:
    case Reason::PartitionReached:
      return {Phase::Paused, Cause::None};
    case Reason::OnDelete:
      return {Phase::Manual, Cause::None};
    case Reason::Deleting:
      return {Phase::Terminating, Cause::None};
    default:
      return {Phase::Progressing, Cause::None};
  }
}

// If the author's function throws, the revision is left at zero, which starts nothing.
Assessment ask(const CustomKind& custom, const Object& object) try {
  Assessment given = custom.assess(object);
  if (given.revision == 0) given.revision = std::max<std::int64_t>(object.generation(), 1);
  return given;
} catch (const std::exception& error) {
  return {.message = std::string("it could not be judged: ") + error.what()};
}

}  // namespace

Projection project_custom(const Item& item, const CustomKind& custom, Source source) {
  const Object object = item.object();
  Assessment assessment = ask(custom, object);
  assessment.message = kept(assessment.message);
  if (object.deleting()) assessment.reason = Reason::Deleting;

  Workload workload{.uid = Uid::of(object.uid()),
                    .source = source,
                    .key = object.key(),
                    .labels = PackedLabels(object.labels())};
  if (const auto controller = object.controller()) workload.controller = Boxed(*controller);
  workload.created =
      Stamp(parse_time(object["metadata"]["creationTimestamp"].string_or("")).value_or(Time()));
  workload.generation = object.generation();
  workload.observed = true;
  workload.template_digest = static_cast<std::uint64_t>(assessment.revision);
  workload.custom = Boxed(CustomVerdict{&custom.kind, std::move(assessment)});

  Projection projection{.source = source, .uid = workload.uid, .ns = workload.key.ns};
  projection.value = std::move(workload);
  return projection;
}

Judgement judge_custom(const Workload& workload) {
  const Assessment& given = workload.custom->assessment;
  const auto [phase, cause] = implied_by(given.reason);
  const Replicas& replicas = given.replicas;
  return {.phase = phase,
          .reason = given.reason,
          .cause = phase == Phase::TimedOut && given.cause != Cause::None ? given.cause : cause,
          .message = given.message.empty() ? std::string(to_string(given.reason)) : given.message,
          .replicas = replicas,
          .progress = progress_from(replicas),
          .old_pods = replicas.old > 0};
}

}  // namespace rootward::rollout::detail
