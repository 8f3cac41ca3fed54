#include "causes/signs.hpp"

#include <algorithm>
#include <array>

#include "read/records.hpp"

namespace rootward::rollout::detail {
namespace {

constexpr auto kDefiniteGrace = &Limits::missing_image_grace;
constexpr auto kPullGrace = &Limits::image_pull_grace;

constexpr auto kMeanings = std::to_array<Meaning>({
    {Sign::InvalidImageName, Cause::InvalidImage, "Correct the image's name", nullptr, false},
    {Sign::NeverPulled, Cause::InvalidImage,
     "Correct the image's name or its imagePullPolicy, or load the image onto the node"},
    {Sign::WrongPlatform, Cause::ImagePullFailed,
     "The image is not built for this node's architecture or system: build it for that platform, "
     "or select nodes by kubernetes.io/arch",
     kDefiniteGrace},
    {Sign::ShortName, Cause::ImagePullFailed,
     "The node refuses a short name: put the registry in front of the image's name",
     kDefiniteGrace},
    {Sign::Unsigned, Cause::ImagePullFailed,
     "Sign the image with a key that the node's signature policy accepts", kDefiniteGrace},
    {Sign::MissingImage, Cause::ImagePullFailed, "Push the image, or correct its name and tag",
     kDefiniteGrace},
    {Sign::PullDenied, Cause::ImagePullFailed,
     "The registry refuses the node: check the Pod's imagePullSecrets, and the image's name",
     kPullGrace},
    {Sign::RegistryUnavailable, Cause::ImagePullFailed,
     "Check that the registry is up, and that nodes can reach it", kPullGrace},
    {Sign::RateLimited, Cause::ImagePullFailed,
     "Pulls are being rate-limited: log in to the registry with imagePullSecrets, or use a mirror",
     kPullGrace},
    {Sign::NodeDiskFull, Cause::ImagePullFailed,
     "The node has no room for the image: free its disk, or use a smaller image", kPullGrace},
    {Sign::UnreadableImage, Cause::ImagePullFailed,
     "The node's runtime cannot inspect the image: check its name, and the node's image store",
     kPullGrace},
    {Sign::PullError, Cause::ImagePullFailed,
     "Check the image's name, the Pod's imagePullSecrets, and that nodes can reach the registry",
     kPullGrace},
    {Sign::BadConfig, Cause::BadContainerConfig,
     "Create the Secret, ConfigMap or key that it names, or correct the container's settings",
     &Limits::container_config_grace},
    {Sign::CreateError, Cause::BadContainerConfig,
     "Check the container's command, mounts and securityContext", &Limits::container_create_grace},
    {Sign::NodeHookError, Cause::BadContainerConfig,
     "The kubelet cannot prepare the container: check its CPU, memory and device requests against "
     "the node",
     &Limits::container_create_grace},

    {Sign::OutOfMemory, Cause::CrashLooping,
     "It ran out of memory: raise its memory limit, or use less"},
    {Sign::WrongExecutable, Cause::CrashLooping,
     "Its program is not built for this node's architecture: build the image for that platform"},
    {Sign::CannotExecute, Cause::CrashLooping,
     "Its command cannot be run: check command, args and the image's entry point"},
    {Sign::PostStartHook, Cause::CrashLooping, "Its postStart hook fails: correct the hook"},
    {Sign::LivenessKill, Cause::CrashLooping,
     "Its liveness probe fails: check the probe's path and port, and give a slow start a "
     "startupProbe"},
    {Sign::StartupKill, Cause::CrashLooping,
     "Its startup probe never passes: check the probe's path and port, or raise its "
     "failureThreshold"},
    {Sign::KilledWithProbe, Cause::CrashLooping,
     "It was killed, most often by a liveness probe: check the probe, and give a slow start a "
     "startupProbe"},
    {Sign::Killed, Cause::CrashLooping,
     "A signal ended it, and no probe is to blame: check its memory use, and its node"},
    {Sign::ExitsCleanly, Cause::CrashLooping,
     "It ends without an error, but must keep running: check its command"},
    {Sign::Crash, Cause::CrashLooping,
     "Read the log of its last run, and fix the program or its settings"},

    {Sign::Rejected, Cause::PodsRejected,
     "Take what the kubelet names out of the Pod template, or allow it on the nodes"},
    {Sign::OverStorageLimit, Cause::PodsRejected,
     "Raise the ephemeral-storage limit or the emptyDir's sizeLimit, or write less"},

    {Sign::Unschedulable, Cause::Unschedulable,
     "Add nodes, or relax the Pod's requests, affinity, tolerations or volumes"},
    {Sign::AwaitingNode, Cause::Unschedulable,
     "An autoscaler is adding a node for it: wait, or see why that node has not joined"},
    {Sign::SchedulingGate, Cause::SchedulingGated,
     "Check the controller that should remove the scheduling gate"},
    {Sign::Terminating, Cause::StuckTerminating,
     "Check the Pod's node and finalizers. Force its deletion only once it has surely stopped"},
    {Sign::NodeLost, Cause::NodeLost,
     "Bring the node back, or delete it so that its Pods are replaced"},
    {Sign::VolumeError, Cause::NotStarted,
     "A volume does not attach or mount: create what it names, or free it from the Pod that has "
     "it"},
    {Sign::SandboxError, Cause::NotStarted,
     "The node cannot set the Pod up: check its network plugin, and that it has addresses left"},
    {Sign::InitRunning, Cause::NotStarted, "Read its log to see what it is waiting for"},
    {Sign::Waiting, Cause::NotStarted,
     "Look in the Pod's Events for a volume that does not mount, or a slow image pull"},
    {Sign::NotPlaced, Cause::NotStarted, "Check that the scheduler which the Pod names is running"},
    {Sign::NodeSilent, Cause::NotStarted, "Check that the node is Ready"},
    {Sign::ReadinessGate, Cause::ReadinessGate,
     "Check the controller that sets the readiness gate, such as a load balancer's", nullptr,
     false},
    {Sign::ProbeFailing, Cause::NotReady,
     "Check its readiness probe against its log and the Pod's Events", nullptr, false},
    {Sign::Starting, Cause::NotReady,
     "Wait for it to start, or check its startup probe against its log", nullptr, false},
    {Sign::NotReady, Cause::NotReady, "Check the Pod's node and its readiness gates", nullptr,
     false},
    {Sign::None, Cause::Unknown, "", nullptr, false},
});

constexpr bool is_in_order() {
  for (std::size_t i = 0; i < kMeanings.size(); ++i) {
    if (static_cast<std::size_t>(kMeanings.at(i).sign) != i) return false;
  }
  return kMeanings.back().sign == Sign::None;
}
static_assert(is_in_order());

using Phrase = std::pair<std::string_view, Sign>;

// The kubelet's other waiting reasons are steps on the way, or come with a run that ended.
constexpr auto kWaitingReasons = std::to_array<Phrase>({
    {"InvalidImageName", Sign::InvalidImageName},
    {"ErrImageNeverPull", Sign::NeverPulled},
    {"ErrImagePull", Sign::PullError},
    {"ImagePullBackOff", Sign::PullError},
    {"ImageInspectError", Sign::UnreadableImage},
    {"SignatureValidationFailed", Sign::Unsigned},
    {"RegistryUnavailable", Sign::RegistryUnavailable},
    {"CreateContainerConfigError", Sign::BadConfig},
    {"CreateContainerError", Sign::CreateError},
    {"RunContainerError", Sign::CreateError},
    {"PreCreateHookError", Sign::NodeHookError},
    {"PreStartHookError", Sign::NodeHookError},
    {"PostStartHookError", Sign::PostStartHook},
    {"CreatePodSandboxError", Sign::SandboxError},
    {"ConfigPodSandboxError", Sign::SandboxError},
    {"KillPodSandboxError", Sign::SandboxError},
    {"KillContainerError", Sign::SandboxError},
});

// In lower case. The first that a message holds decides: a missing platform is "not found" too.
constexpr auto kPullPhrases = std::to_array<Phrase>({
    {"no match for platform", Sign::WrongPlatform},
    {"no matching manifest for", Sign::WrongPlatform},
    {"no image found in", Sign::WrongPlatform},
    {"cannot be used on this platform", Sign::WrongPlatform},
    {"short name", Sign::ShortName},
    {"short-name \"", Sign::ShortName},
    {"short-name resolution", Sign::ShortName},
    {"signaturevalidationfailed", Sign::Unsigned},
    {"signature validation failed", Sign::Unsigned},
    {"source image rejected", Sign::Unsigned},
    {"registryunavailable", Sign::RegistryUnavailable},
    {"registry is unavailable", Sign::RegistryUnavailable},
    {"toomanyrequests", Sign::RateLimited},
    {"too many requests", Sign::RateLimited},
    {"no space left", Sign::NodeDiskFull},
    {"error getting credentials", Sign::PullDenied},
    {"not found", Sign::MissingImage},
    {"manifest unknown", Sign::MissingImage},
    {"failed to authorize", Sign::PullDenied},
    {"unauthorized", Sign::PullDenied},
    {"access denied", Sign::PullDenied},
    {"403 forbidden", Sign::PullDenied},
    {"no basic auth credentials", Sign::PullDenied},
});

// Why a kubelet will not admit a Pod, where the Pod's own spec is the cause. A node that is full,
// under pressure, shutting down or just restarted gives other reasons.
constexpr auto kOwnRejections = std::to_array<std::string_view>({
    "SysctlForbidden",
    "AppArmor",
    "NoNewPrivs",
    "ProcMount",
    "SMTAlignmentError",
    "TopologyAffinityError",
    "PodOSNotSupported",
    "PodOSSelectorNodeLabelDoesNotMatch",
    "InitContainerRestartPolicyForbidden",
    "SupplementalGroupsPolicyNotSupported",
    "PodLevelResourcesNotSupported",
});

}  // namespace

const Meaning& meaning_of(Sign sign) {
  return kMeanings.at(static_cast<std::size_t>(sign));
}

Sign sign_of_pull(std::string_view message) {
  const std::string text = rootward::detail::lowercase(message);
  for (const auto& [phrase, sign] : kPullPhrases) {
    if (rootward::detail::contains(text, phrase)) return sign;
  }
  return Sign::PullError;
}

Sign sign_of_waiting(std::string_view reason, std::string_view message) {
  for (const auto& [name, sign] : kWaitingReasons) {
    if (name != reason) continue;
    if (sign == Sign::PullError) return sign_of_pull(message);
    if (sign == Sign::UnreadableImage && sign_of_pull(message) == Sign::ShortName) {
      return Sign::ShortName;
    }
    // A node whose cache of Secrets lags says nothing about the template.
    return sign == Sign::BadConfig && says(message, "failed to sync") ? Sign::Waiting : sign;
  }
  return Sign::Waiting;
}

Sign sign_of_ending(std::string_view reason, std::string_view message) {
  if (reason == "Evicted") {
    const bool own = says(message, "exceeded its local ephemeral storage limit") ||
                     says(message, "exceeds the total limit") || says(message, "exceeds the limit");
    return own ? Sign::OverStorageLimit : Sign::None;
  }
  const bool own =
      std::find(kOwnRejections.begin(), kOwnRejections.end(), reason) != kOwnRejections.end();
  return own ? Sign::Rejected : Sign::None;
}

Refusal refusal_from(std::string_view message, Stamp since) {
  const bool over_quota = says(message, "exceeded quota");
  const bool rejected =
      says(message, "forbidden") || says(message, "is invalid") || says(message, "denied");
  return {.since = since,
          .lasting = rejected && !over_quota && !says(message, "status unknown for quota"),
          .over_quota = over_quota,
          .message = kept(message)};
}

}  // namespace rootward::rollout::detail
