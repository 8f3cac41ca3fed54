#include "causes/classify_event.hpp"

#include <fmt/core.h>
#include <array>
#include <tuple>

#include "causes/symptom_table.hpp"

namespace rootward::rollout::detail {
namespace {

struct EventRow {
  std::string_view reason;
  std::string_view phrase;  // that the message must hold, in lower case
  Topic topic;
  std::uint8_t rank;
  Symptom symptom = Symptom::None;
};

// The first that fits decides. A cause ranks above the timeouts and back-offs that follow from it.
constexpr auto kEvents = std::to_array<EventRow>({
    {"FailedScheduling", "", Topic::Scheduling, 40},
    {"TriggeredScaleUp", "", Topic::Autoscaler, 90, Symptom::AwaitingNode},
    {"Nominated", "", Topic::Autoscaler, 90, Symptom::AwaitingNode},
    {"NotTriggerScaleUp", "", Topic::Autoscaler, 60},
    {"FailedScaleUp", "", Topic::Autoscaler, 60},
    {"FailedAttachVolume", "", Topic::Attach, 90, Symptom::VolumeError},
    {"SuccessfulAttachVolume", "", Topic::Attach, 5},
    {"FailedMount", "unable to attach or mount", Topic::MountTimeout, 40, Symptom::VolumeError},
    {"FailedMount", "", Topic::Mount, 70, Symptom::VolumeError},
    {"FailedMapVolume", "", Topic::Mount, 70, Symptom::VolumeError},
    {"FailedCreatePodSandBox", "", Topic::Sandbox, 70, Symptom::SandboxError},
    {"NetworkNotReady", "", Topic::Sandbox, 70, Symptom::SandboxError},
    {"Pulling", "", Topic::Pulling, 10},
    {"Pulled", "", Topic::Pulling, 5},
    {"FailedToRetrieveImagePullSecret", "", Topic::PullSecret, 85},
    {"Failed", "failed to pull image", Topic::PullError, 80},
    {"InspectFailed", "", Topic::PullError, 80},
    {"Failed", "error: errimagepull", Topic::PullBackOff, 15},
    {"Failed", "error: imagepullbackoff", Topic::PullBackOff, 15},
    {"BackOff", "pulling image", Topic::PullBackOff, 15},
    {"Failed", "", Topic::StartError, 60},
    {"Unhealthy", "readiness probe ", Topic::Readiness, 60},
    {"Unhealthy", "", Topic::Liveness, 85},
    {"Killing", "failed liveness probe", Topic::ProbeKill, 80, Symptom::LivenessKill},
    {"Killing", "failed startup probe", Topic::ProbeKill, 80, Symptom::StartupKill},
    {"FailedPostStartHook", "", Topic::Hook, 90, Symptom::PostStartHook},
    {"BackOff", "", Topic::CrashBackOff, 20},
    {"FailedCreate", "already exists", Topic::Routine, 0},  // the controller's cache lagged
    {"FailedCreate", "", Topic::CreateRefused, 90},
    {"WaitForFirstConsumer", "", Topic::Binding, 50},
    {"WaitForPodScheduled", "", Topic::Binding, 50},
    {"FailedBinding", "", Topic::Binding, 50},
    {"ExternalProvisioning", "", Topic::Binding, 20},
    // Not Binding, where the Event above would replace it every few seconds.
    {"ProvisioningFailed", "", Topic::OtherWarning, 90},
    {"SyncLoadBalancerFailed", "", Topic::OtherWarning, 90},
    {"RecreatingFailedPod", "", Topic::Recreated, 50},
    {"FailedDaemonPod", "", Topic::Recreated, 50},
});
constexpr std::uint8_t kRankOfOtherWarnings = 30;

// What the kubelet itself says of a probe. Only these fixed words are shown, never a copy.
constexpr auto kProbeOutcomes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"connection refused", "connection refused"},
    {"connection reset by peer", "connection reset"},
    {"deadline exceeded", "timed out"},
    {"i/o timeout", "timed out"},
    {"timed out", "timed out"},
    {"executable file not found", "its command was not found"},
});

std::string_view after_last(std::string_view text, std::string_view mark) {
  const std::size_t at = text.rfind(mark);
  return at == std::string_view::npos ? text : text.substr(at + mark.size());
}

std::string probe_without_output(std::string_view message) {
  const std::string_view which = message.starts_with("Liveness")    ? "Liveness probe"
                                 : message.starts_with("Startup")   ? "Startup probe"
                                 : message.starts_with("Readiness") ? "Readiness probe"
                                                                    : "A probe";
  const std::string text = fmt::format("{} failed", which);
  const std::string_view status =
      after_last(message, "HTTP probe failed with statuscode: ").substr(0, 3);
  if (status.size() == 3 && status.find_first_not_of("0123456789") == std::string_view::npos) {
    return fmt::format("{} with HTTP status {}", text, status);
  }
  for (const auto& [phrase, words] : kProbeOutcomes) {
    if (mentions(message, phrase)) return fmt::format("{}: {}", text, words);
  }
  return text;
}

}  // namespace

CachedEvent classify_event(bool warning, std::string_view reason, std::string_view message) {
  constexpr std::string_view kCombined = "(combined from similar events): ";
  if (message.starts_with(kCombined)) message.remove_prefix(kCombined.size());
  CachedEvent cached{.reason = truncated(reason, 128)};
  // Ours only repeat a verdict.
  if (warning && !reason.starts_with("Rollout")) {
    cached.symptom = symptom_of_ending(reason, message);
    cached.topic = cached.symptom == Symptom::None ? Topic::OtherWarning : Topic::Rejected;
    cached.rank = kRankOfOtherWarnings;
  }
  for (const EventRow& row : kEvents) {
    if (row.reason != reason || !(row.phrase.empty() || mentions(message, row.phrase))) continue;
    std::tie(cached.topic, cached.rank, cached.symptom) =
        std::tie(row.topic, row.rank, row.symptom);
    break;
  }
  if (cached.topic == Topic::PullError) cached.symptom = symptom_of_pull(message);
  if (cached.topic == Topic::CreateRefused) {
    message = after_last(after_last(message, "Error creating: "), " failed error: ");
  }
  if (reason == "Unhealthy") {
    cached.message = probe_without_output(message);
  } else if (reason == "ProbeWarning") {
    cached.message = "A probe passed with a warning";
  } else if (reason == "FailedPostStartHook" || reason == "FailedPreStopHook") {
    cached.message = "The hook failed";
  } else {
    cached.message = shortened(message);
    return cached;
  }
  cached.output = shortened(message);
  return cached;
}

bool tells_more(const CachedEvent& cached, const CachedEvent* other) {
  return other == nullptr || std::tie(cached.rank, cached.last, cached.message) >
                                 std::tie(other->rank, other->last, other->message);
}

const CachedEvent* find_event(std::span<const CachedEvent> events, Topic topic,
                              std::string_view container) {
  const CachedEvent* found = nullptr;
  for (const CachedEvent& cached : events) {
    const bool fits = cached.about.empty() || container.empty() || cached.about == container;
    if (cached.topic == topic && fits && (found == nullptr || cached.last > found->last))
      found = &cached;
  }
  return found;
}

}  // namespace rootward::rollout::detail
