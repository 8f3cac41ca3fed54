#include <fmt/core.h>
#include <algorithm>
#include <cstdlib>

#include "rootward/base/strings.hpp"
#include "rootward/testing/images.hpp"
#include "simulation.hpp"
#include "steering.hpp"

namespace rootward::testing {
namespace {

using detail::in_quotes;
using Step = Attempts::Step;
using namespace std::chrono_literals;

constexpr Duration kSyncPeriod = 12s;  // how soon a kubelet tries again where it has no back-off

struct PullError {
  std::string reason = "ErrImagePull";
  std::string from_runtime{};          // as the Event has it
  std::string message = from_runtime;  // as the status has it
};

std::optional<PullError> pull_error(const std::string& image) {
  const auto unpacking = [&](std::string_view code, std::string_view cause) {
    return PullError{.from_runtime = fmt::format(
                         "rpc error: code = {} desc = failed to pull and unpack image {}: {}", code,
                         in_quotes(image), cause)};
  };
  const auto named = [&](const char* reason, std::string_view because, std::string_view cause) {
    return PullError{reason, fmt::format("{}: {}", reason, cause),
                     fmt::format("image pull failed for {} because {}: {}", image, because, cause)};
  };
  const auto resolving = fmt::format("failed to resolve reference {}: ", in_quotes(image));
  if (is_image(image, images::kUnpullable)) {
    return unpacking("NotFound", fmt::format("{}{}: not found", resolving, image));
  }
  if (is_image(image, images::kRegistryDown)) {
    return unpacking("Unknown", resolving + "failed to do request: i/o timeout");
  }
  if (is_image(image, images::kWrongPlatform)) {
    return unpacking("NotFound", "no match for platform in manifest: not found");
  }
  if (is_image(image, images::kUnsigned)) {
    return named("SignatureValidationFailed", "the signature validation failed",
                 "Source image rejected: A signature was required, but no signature exists");
  }
  if (is_image(image, images::kRegistryUnavailable)) {
    return named("RegistryUnavailable", "the registry is unavailable", "connection refused");
  }
  if (is_image(image, images::kPulledOnRetry))
    return PullError{.from_runtime = "pull QPS exceeded"};
  return std::nullopt;
}

bool has_bare_back_off(const Object& pod) {
  const auto version = pod.annotation(annotations::kKubelet).value_or("1.32");
  const auto parts = detail::split(version, '.');
  return parts.size() > 1 && std::strtol(std::string(parts[1]).c_str(), nullptr, 10) < 32;
}

// A pull leaves the status alone while it runs, so a retry shows the error of the pull before it.
std::optional<Time> pull(Container& container, const Object& pod, Time now,
                         const PullError& error) {
  auto& [step, next_step, failed_pulls] = container.attempts;
  const auto image = in_quotes(container.image);
  const auto pause = [&] { return pause_of(pod, doubling_pause(container.attempts.failed_pulls)); };
  const auto error_shown_for = [&] { return std::min<Duration>(pause() / 2, 1s); };
  if (now >= next_step && (step == Step::None || step == Step::BackingOff)) {
    container.note(false, "Pulling", "Pulling image " + image);
    step = Step::Pulling;
    next_step = failed_pulls == 0 ? now : now + delay_of(pod);
  }
  if (now < next_step) return next_step;

  if (step == Step::Failed) {
    const auto backing_off = "Back-off pulling image " + image;
    container.note(false, "BackOff", backing_off);
    container.note(true, "Failed", "Error: ImagePullBackOff");
    container.wait("ImagePullBackOff",
                   has_bare_back_off(pod)
                       ? backing_off
                       : fmt::format("{}: {}: {}", backing_off, error.reason, error.message));
    step = Step::BackingOff;
    return next_step = now + pause() - error_shown_for();
  }
  if (failed_pulls > 0 && is_image(container.image, images::kPulledOnRetry)) {
    const auto took = format_duration(delay_of(pod));
    container.note(
        false, "Pulled",
        fmt::format(
            "Successfully pulled image {} in {} ({} including waiting). Image size: 1048576 bytes.",
            image, took, took));
    step = Step::Pulled;
    return std::nullopt;
  }
  container.note(true, "Failed",
                 fmt::format("Failed to pull image {}: {}", image, error.from_runtime));
  container.note(true, "Failed", "Error: " + error.reason);
  container.wait(error.reason, error.message);
  ++failed_pulls;
  step = Step::Failed;
  return next_step = now + error_shown_for();
}

// These never become a back-off: the kubelet fails in the same way at every sync.
Time fail_at_each_sync(Container& container, const Object& pod, Time now, std::string_view reason,
                       const std::string& message) {
  if (now < container.attempts.next_step) return container.attempts.next_step;
  const bool of_image = reason != "CreateContainerConfigError";
  if (of_image) container.note(true, "InspectFailed", message);
  container.note(true, "Failed",
                 fmt::format("Error: {}", of_image ? reason : std::string_view(message)));
  container.wait(reason, message);
  return container.attempts.next_step = now + pause_of(pod, kSyncPeriod);
}

}  // namespace

std::optional<Time> simulate_creation(Container& container, const Object& pod, Time now) {
  const auto& image = container.image;
  if (is_released(pod)) return std::nullopt;
  if (is_image(image, images::kPulledOnRetry) && container.runs > 0) return std::nullopt;
  if (const auto error = pull_error(image)) return pull(container, pod, now, *error);
  if (is_image(image, images::kInvalid)) {
    return fail_at_each_sync(container, pod, now, "InvalidImageName",
                             fmt::format("Failed to apply default image tag {}: invalid reference "
                                         "format: repository name must be lowercase",
                                         in_quotes(image)));
  }
  if (is_image(image, images::kShortName)) {
    return fail_at_each_sync(
        container, pod, now, "ImageInspectError",
        fmt::format("Failed to inspect image \"\": rpc error: code = Unknown desc = short name "
                    "mode is enforcing, but image name {} returns ambiguous list",
                    image));
  }
  if (is_image(image, images::kMissingConfig)) {
    return fail_at_each_sync(container, pod, now, "CreateContainerConfigError",
                             "secret \"absent\" not found");
  }
  return std::nullopt;
}

}  // namespace rootward::testing
