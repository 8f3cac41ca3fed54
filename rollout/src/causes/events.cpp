#include "causes/events.hpp"

#include <fmt/core.h>
#include <array>
#include <tuple>

#include "causes/signs.hpp"
#include "read/records.hpp"

namespace rootward::rollout::detail {
namespace {

struct EventRow {
  std::string_view reason;
  std::string_view phrase;  // that the message must hold, in lower case
  Topic topic;
  std::uint8_t rank;
  Sign sign = Sign::None;
};

// The first that fits decides. A cause ranks above the timeouts and back-offs that follow from it.
constexpr auto kEvents = std::to_array<EventRow>({
    {"FailedScheduling", "", Topic::Scheduling, 40},
    {"TriggeredScaleUp", "", Topic::Autoscaler, 90, Sign::AwaitingNode},
    {"Nominated", "", Topic::Autoscaler, 90, Sign::AwaitingNode},
    {"NotTriggerScaleUp", "", Topic::Autoscaler, 60},
    {"FailedScaleUp", "", Topic::Autoscaler, 60},
    {"FailedAttachVolume", "", Topic::Attach, 90, Sign::VolumeError},
    {"SuccessfulAttachVolume", "", Topic::Attach, 5},
    {"FailedMount", "unable to attach or mount", Topic::MountTimeout, 40, Sign::VolumeError},
    {"FailedMount", "", Topic::Mount, 70, Sign::VolumeError},
    {"FailedMapVolume", "", Topic::Mount, 70, Sign::VolumeError},
    {"FailedCreatePodSandBox", "", Topic::Sandbox, 70, Sign::SandboxError},
    {"NetworkNotReady", "", Topic::Sandbox, 70, Sign::SandboxError},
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
    {"Killing", "failed liveness probe", Topic::ProbeKill, 80, Sign::LivenessKill},
    {"Killing", "failed startup probe", Topic::ProbeKill, 80, Sign::StartupKill},
    {"FailedPostStartHook", "", Topic::Hook, 90, Sign::PostStartHook},
    {"BackOff", "", Topic::CrashBackOff, 20},
    {"FailedCreate", "already exists", Topic::Routine, 0},  // the controller's cache lagged
    {"FailedCreate", "", Topic::CreateRefused, 90},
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
    if (says(message, phrase)) return fmt::format("{}: {}", text, words);
  }
  return text;
}

}  // namespace

Note note_from(bool warning, std::string_view reason, std::string_view message) {
  constexpr std::string_view kCombined = "(combined from similar events): ";
  if (message.starts_with(kCombined)) message.remove_prefix(kCombined.size());
  Note note{.reason = truncated(reason, 128)};
  // Ours only repeat a verdict.
  if (warning && !reason.starts_with("Rollout")) {
    note.sign = sign_of_ending(reason, message);
    note.topic = note.sign == Sign::None ? Topic::OtherWarning : Topic::Rejected;
    note.rank = kRankOfOtherWarnings;
  }
  for (const EventRow& row : kEvents) {
    if (row.reason != reason || !(row.phrase.empty() || says(message, row.phrase))) continue;
    std::tie(note.topic, note.rank, note.sign) = std::tie(row.topic, row.rank, row.sign);
    break;
  }
  if (note.topic == Topic::PullError) note.sign = sign_of_pull(message);
  if (note.topic == Topic::CreateRefused) {
    message = after_last(after_last(message, "Error creating: "), " failed error: ");
  }
  if (reason == "Unhealthy") {
    note.message = probe_without_output(message);
  } else if (reason == "ProbeWarning") {
    note.message = "A probe passed with a warning";
  } else if (reason == "FailedPostStartHook" || reason == "FailedPreStopHook") {
    note.message = "The hook failed";
  } else {
    note.message = kept(message);
    return note;
  }
  note.output = kept(message);
  return note;
}

bool tells_more(const Note& note, const Note* other) {
  return other == nullptr || std::tie(note.rank, note.last, note.message) >
                                 std::tie(other->rank, other->last, other->message);
}

const Note* find_note(std::span<const Note> notes, Topic topic, std::string_view container) {
  const Note* found = nullptr;
  for (const Note& note : notes) {
    const bool fits = note.about.empty() || container.empty() || note.about == container;
    if (note.topic == topic && fits && (found == nullptr || note.last > found->last)) found = &note;
  }
  return found;
}

}  // namespace rootward::rollout::detail
