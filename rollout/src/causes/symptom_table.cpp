#include "causes/symptom_table.hpp"

#include <algorithm>
#include <array>

namespace rootward::rollout::detail {
namespace {

constexpr auto kDefiniteGrace = &Limits::missing_image_grace;
constexpr auto kPullGrace = &Limits::image_pull_grace;

constexpr auto kSymptoms = std::to_array<SymptomRow>({
    {Symptom::InvalidImageName, Cause::InvalidImage, "Correct the image's name", nullptr, "",
     false},
    {Symptom::NeverPulled, Cause::InvalidImage,
     "Correct the image's name or its imagePullPolicy, or load the image onto the node"},
    {Symptom::WrongPlatform, Cause::ImagePullFailed,
     "The image is not built for this node's architecture or system: build it for that platform, "
     "or select nodes by kubernetes.io/arch",
     kDefiniteGrace},
    {Symptom::ShortName, Cause::ImagePullFailed,
     "The node refuses a short name: put the registry in front of the image's name",
     kDefiniteGrace},
    {Symptom::Unsigned, Cause::ImagePullFailed,
     "Sign the image with a key that the node's signature policy accepts", kDefiniteGrace},
    {Symptom::MissingImage, Cause::ImagePullFailed, "Push the image, or correct its name and tag",
     kDefiniteGrace},
    {Symptom::PullDenied, Cause::ImagePullFailed,
     "The registry refuses the node: check the Pod's imagePullSecrets, and the image's name",
     kPullGrace},
    {Symptom::RegistryUnavailable, Cause::ImagePullFailed,
     "Check that the registry is up, and that nodes can reach it", kPullGrace},
    {Symptom::RateLimited, Cause::ImagePullFailed,
     "Pulls are being rate-limited: log in to the registry with imagePullSecrets, or use a mirror",
     kPullGrace},
    {Symptom::NodeDiskFull, Cause::ImagePullFailed,
     "The node has no room for the image: free its disk, or use a smaller image", kPullGrace},
    {Symptom::UnreadableImage, Cause::ImagePullFailed,
     "The node's runtime cannot inspect the image: check its name, and the node's image store",
     kPullGrace},
    {Symptom::PullError, Cause::ImagePullFailed,
     "Check the image's name, the Pod's imagePullSecrets, and that nodes can reach the registry",
     kPullGrace},
    {Symptom::BadConfig, Cause::BadContainerConfig,
     "Create the Secret, ConfigMap or key that it names, or correct the container's settings",
     &Limits::container_config_grace},
    {Symptom::CreateError, Cause::BadContainerConfig,
     "Check the container's command, mounts and securityContext", &Limits::container_create_grace},
    {Symptom::NodeHookError, Cause::BadContainerConfig,
     "The kubelet cannot prepare the container: check its CPU, memory and device requests against "
     "the node",
     &Limits::container_create_grace},

    {Symptom::OutOfMemory, Cause::CrashLooping,
     "It ran out of memory: raise its memory limit, or use less"},
    {Symptom::WrongExecutable, Cause::CrashLooping,
     "Its program is not built for this node's architecture: build the image for that platform"},
    {Symptom::CannotExecute, Cause::CrashLooping,
     "Its command cannot be run: check command, args and the image's entry point"},
    {Symptom::PostStartHook, Cause::CrashLooping, "Its postStart hook fails: correct the hook",
     nullptr, ", after its postStart hook failed"},
    {Symptom::LivenessKill, Cause::CrashLooping,
     "Its liveness probe fails: check the probe's path and port, and give a slow start a "
     "startupProbe",
     nullptr, ", killed by its liveness probe"},
    {Symptom::StartupKill, Cause::CrashLooping,
     "Its startup probe never passes: check the probe's path and port, or raise its "
     "failureThreshold",
     nullptr, ", killed by its startup probe"},
    {Symptom::KilledWithProbe, Cause::CrashLooping,
     "It was killed, most often by a liveness probe: check the probe, and give a slow start a "
     "startupProbe"},
    {Symptom::Killed, Cause::CrashLooping,
     "A signal ended it, and no probe is to blame: check its memory use, and its node"},
    {Symptom::ExitsCleanly, Cause::CrashLooping,
     "It ends without an error, but must keep running: check its command"},
    {Symptom::Crash, Cause::CrashLooping,
     "Read the log of its last run, and fix the program or its settings"},

    {Symptom::Rejected, Cause::PodsRejected,
     "Take what the kubelet names out of the Pod template, or allow it on the nodes", nullptr,
     "rejecting"},
    {Symptom::OverStorageLimit, Cause::PodsRejected,
     "Raise the ephemeral-storage limit or the emptyDir's sizeLimit, or write less", nullptr,
     "evicting"},

    {Symptom::Unschedulable, Cause::Unschedulable,
     "Add nodes, or relax the Pod's requests, affinity, tolerations or volumes", nullptr,
     "has no node{message}"},
    {Symptom::AwaitingNode, Cause::Unschedulable,
     "An autoscaler is adding a node for it: wait, or see why that node has not joined", nullptr,
     "has no node{message}"},
    {Symptom::SchedulingGate, Cause::SchedulingGated,
     "Check the controller that should remove the scheduling gate", nullptr,
     "is held back by a scheduling gate{message}"},
    {Symptom::Terminating, Cause::StuckTerminating,
     "Check the Pod's node and finalizers. Force its deletion only once it has surely stopped",
     nullptr, "is terminating, due to be gone by {deadline}"},
    {Symptom::NodeLost, Cause::NodeLost,
     "Bring the node back, or delete it so that its Pods are replaced", nullptr,
     "is not Ready though its containers were, so its node{node} has stopped reporting"},
    {Symptom::VolumeError, Cause::NotStarted,
     "A volume does not attach or mount: create what it names, or free it from the Pod that has "
     "it"},
    {Symptom::SandboxError, Cause::NotStarted,
     "The node cannot set the Pod up: check its network plugin, and that it has addresses left"},
    {Symptom::InitRunning, Cause::NotStarted, "Read its log to see what it is waiting for", nullptr,
     "is still running"},
    {Symptom::Waiting, Cause::NotStarted,
     "Look in the Pod's Events for a volume that does not mount, or a slow image pull"},
    {Symptom::NotPlaced, Cause::NotStarted,
     "Check that the scheduler which the Pod names is running", nullptr, "has no node{message}"},
    {Symptom::NodeSilent, Cause::NotStarted, "Check that the node is Ready", nullptr,
     "has not been started by its node{node}"},
    {Symptom::ReadinessGate, Cause::ReadinessGate,
     "Check the controller that sets the readiness gate, such as a load balancer's", nullptr,
     "waits for its readiness gate{message}", false},
    {Symptom::ProbeFailing, Cause::NotReady,
     "Check its readiness probe against its log and the Pod's Events", nullptr,
     "is running but not ready", false},
    {Symptom::Starting, Cause::NotReady,
     "Wait for it to start, or check its startup probe against its log", nullptr, "", false},
    {Symptom::NotReady, Cause::NotReady, "Check the Pod's node and its readiness gates", nullptr,
     "is not Ready", false},

    {Symptom::OverQuota, Cause::QuotaExceeded, "Raise the ResourceQuota, or free some of it"},
    {Symptom::CreateRefused, Cause::CreateRefused,
     "Add what the message says is missing, or change the Pod template to pass"},
    {Symptom::None, Cause::Unknown, "", nullptr, "", false},
});

constexpr bool is_in_order() {
  for (std::size_t i = 0; i < kSymptoms.size(); ++i) {
    if (static_cast<std::size_t>(kSymptoms.at(i).symptom) != i) return false;
  }
  return kSymptoms.back().symptom == Symptom::None;
}
static_assert(is_in_order());

using Phrase = std::pair<std::string_view, Symptom>;

// The kubelet's other waiting reasons are steps on the way, or come with a run that ended.
constexpr auto kWaitingReasons = std::to_array<Phrase>({
    {"InvalidImageName", Symptom::InvalidImageName},
    {"ErrImageNeverPull", Symptom::NeverPulled},
    {"ErrImagePull", Symptom::PullError},
    {"ImagePullBackOff", Symptom::PullError},
    {"ImageInspectError", Symptom::UnreadableImage},
    {"SignatureValidationFailed", Symptom::Unsigned},
    {"RegistryUnavailable", Symptom::RegistryUnavailable},
    {"CreateContainerConfigError", Symptom::BadConfig},
    {"CreateContainerError", Symptom::CreateError},
    {"RunContainerError", Symptom::CreateError},
    {"PreCreateHookError", Symptom::NodeHookError},
    {"PreStartHookError", Symptom::NodeHookError},
    {"PostStartHookError", Symptom::PostStartHook},
    {"CreatePodSandboxError", Symptom::SandboxError},
    {"ConfigPodSandboxError", Symptom::SandboxError},
    {"KillPodSandboxError", Symptom::SandboxError},
    {"KillContainerError", Symptom::SandboxError},
});

// In lower case. The first that a message holds decides: a missing platform is "not found" too.
constexpr auto kPullPhrases = std::to_array<Phrase>({
    {"no match for platform", Symptom::WrongPlatform},
    {"no matching manifest for", Symptom::WrongPlatform},
    {"no image found in", Symptom::WrongPlatform},
    {"cannot be used on this platform", Symptom::WrongPlatform},
    {"short name", Symptom::ShortName},
    {"short-name \"", Symptom::ShortName},
    {"short-name resolution", Symptom::ShortName},
    {"signaturevalidationfailed", Symptom::Unsigned},
    {"signature validation failed", Symptom::Unsigned},
    {"source image rejected", Symptom::Unsigned},
    {"registryunavailable", Symptom::RegistryUnavailable},
    {"registry is unavailable", Symptom::RegistryUnavailable},
    {"toomanyrequests", Symptom::RateLimited},
    {"too many requests", Symptom::RateLimited},
    {"no space left", Symptom::NodeDiskFull},
    {"error getting credentials", Symptom::PullDenied},
    {"not found", Symptom::MissingImage},
    {"manifest unknown", Symptom::MissingImage},
    {"failed to authorize", Symptom::PullDenied},
    {"unauthorized", Symptom::PullDenied},
    {"access denied", Symptom::PullDenied},
    {"403 forbidden", Symptom::PullDenied},
    {"no basic auth credentials", Symptom::PullDenied},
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

const SymptomRow& row_of(Symptom symptom) {
  return kSymptoms.at(static_cast<std::size_t>(symptom));
}

Symptom symptom_of_pull(std::string_view message) {
  const std::string text = rootward::detail::lowercase(message);
  for (const auto& [phrase, symptom] : kPullPhrases) {
    if (rootward::detail::contains(text, phrase)) return symptom;
  }
  return Symptom::PullError;
}

Symptom symptom_of_waiting(std::string_view reason, std::string_view message) {
  for (const auto& [name, symptom] : kWaitingReasons) {
    if (name != reason) continue;
    if (symptom == Symptom::PullError) return symptom_of_pull(message);
    if (symptom == Symptom::UnreadableImage && symptom_of_pull(message) == Symptom::ShortName) {
      return Symptom::ShortName;
    }
    // A node whose cache of Secrets lags says nothing about the template.
    return symptom == Symptom::BadConfig && mentions(message, "failed to sync") ? Symptom::Waiting
                                                                                : symptom;
  }
  return Symptom::Waiting;
}

Symptom symptom_of_ending(std::string_view reason, std::string_view message) {
  if (reason == "Evicted") {
    const bool own = mentions(message, "exceeded its local ephemeral storage limit") ||
                     mentions(message, "exceeds the total limit") ||
                     mentions(message, "exceeds the limit");
    return own ? Symptom::OverStorageLimit : Symptom::None;
  }
  const bool own =
      std::find(kOwnRejections.begin(), kOwnRejections.end(), reason) != kOwnRejections.end();
  return own ? Symptom::Rejected : Symptom::None;
}

FailedCreate failed_create_from(std::string_view message, Stamp since) {
  const bool over_quota = mentions(message, "exceeded quota");
  const bool rejected = mentions(message, "forbidden") || mentions(message, "is invalid") ||
                        mentions(message, "denied");
  return {.since = since,
          .lasting = rejected && !over_quota && !mentions(message, "status unknown for quota"),
          .over_quota = over_quota,
          .message = shortened(message)};
}

}  // namespace rootward::rollout::detail
