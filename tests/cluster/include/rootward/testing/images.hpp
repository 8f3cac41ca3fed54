// How a manifest tells the node stand-in what its Pod should do. Constants only.
#pragma once

// The tag is free, so that ":v2" starts a rollout. Any image not named here is healthy.
// Cluster::release makes a Pod healthy, whatever its images. As on a real node, a container with no
// readiness probe is Ready whenever it runs. "The delay" is annotations::kDelay.
namespace rootward::testing::images {

inline constexpr const char* kHealthy = "rootward.test/healthy";
inline constexpr const char* kCompleting = "rootward.test/completing";  // exits 0, for Jobs
// Runs the container's command and args as a process on this machine, with a Pod's environment and
// ROOTWARD_POD_ADDRESS, a loopback address of the Pod's own to listen on.
inline constexpr const char* kProcess = "rootward.test/process";

// Late, or never.
inline constexpr const char* kSlow =
    "rootward.test/slow";  // fails its readiness probe for the delay
inline constexpr const char* kNeverReady = "rootward.test/never-ready";  // fails it for ever
// Fails its startup probe for the delay, and is killed if the probe does not allow that long.
inline constexpr const char* kSlowStart = "rootward.test/slow-start";
// The Pod's first init container runs for the delay, wherever this image appears.
inline constexpr const char* kSlowInit = "rootward.test/slow-init";

// Containers that end. All but kCrashingLater fail their readiness probe, if they have one.
inline constexpr const char* kCrashing = "rootward.test/crashing";  // four ended runs in a second
// The Pod's first init container crashes, wherever this image appears. It needs to have one.
inline constexpr const char* kCrashingInit = "rootward.test/crashing-init";
inline constexpr const char* kExiting =
    "rootward.test/exiting";  // each run exits 1 after the delay
// Healthy for the delay, and like kCrashing from then on.
inline constexpr const char* kCrashingLater = "rootward.test/crashing-later";
// Fails its liveness probe, and exits 0 when it is killed for that.
inline constexpr const char* kKilledByLiveness = "rootward.test/killed-by-liveness";
// The kubelet evicts the Pod after the delay.
inline constexpr const char* kOverStorageLimit = "rootward.test/over-storage-limit";

// Pulls that fail. The error and ImagePullBackOff alternate, and each retry takes the delay.
inline constexpr const char* kUnpullable = "rootward.test/unpullable";       // "not found"
inline constexpr const char* kRegistryDown = "rootward.test/registry-down";  // "i/o timeout"
inline constexpr const char* kWrongPlatform = "rootward.test/wrong-platform";
inline constexpr const char* kUnsigned = "rootward.test/unsigned";  // SignatureValidationFailed
inline constexpr const char* kRegistryUnavailable = "rootward.test/registry-unavailable";
inline constexpr const char* kPulledOnRetry = "rootward.test/pulled-on-retry";  // then healthy

// Other reasons why a container does not start.
inline constexpr const char* kInvalid = "rootward.test/Invalid";       // InvalidImageName
inline constexpr const char* kShortName = "rootward.test/short-name";  // ImageInspectError
inline constexpr const char* kMissingConfig = "rootward.test/missing-config";
inline constexpr const char* kMultiAttach = "rootward.test/multi-attach";  // its volume is in use
inline constexpr const char* kUnschedulable = "rootward.test/unschedulable";

// Healthy. Once deleted, it stays for its whole grace period, or until it is released.
inline constexpr const char* kSlowToTerminate = "rootward.test/slow-to-terminate";
inline constexpr const char* kNeverTerminating = "rootward.test/never-terminating";

}  // namespace rootward::testing::images

namespace rootward::testing::annotations {

// A duration such as "10m": every time in the Pod's status, and the first time of each of its
// Events, is written that much earlier.
inline constexpr const char* kBackdate = "testing.rootward.io/backdate";
// How long the images above take; "3s" unless given.
inline constexpr const char* kDelay = "testing.rootward.io/delay";
// The length of every pause before another try, in place of the kubelet's 10s, 20s and so on.
inline constexpr const char* kBackOff = "testing.rootward.io/back-off";
// A version such as "1.31". Before 1.32, ImagePullBackOff's message leaves out the pull's error.
inline constexpr const char* kKubelet = "testing.rootward.io/kubelet";
// "true" makes the Pod healthy.
inline constexpr const char* kReleased = "testing.rootward.io/released";
// What simulated containers log, exit with, leave as their termination message, and answer to a
// probe that fails, in place of the usual.
inline constexpr const char* kLog = "testing.rootward.io/log";
inline constexpr const char* kExitCode = "testing.rootward.io/exit-code";
inline constexpr const char* kTerminationMessage = "testing.rootward.io/termination-message";
inline constexpr const char* kProbeOutput = "testing.rootward.io/probe-output";
// "node-pressure", "preemption" or "shutdown": the kubelet ends the Pod. Cluster::evict sets it.
inline constexpr const char* kEvict = "testing.rootward.io/evict";
// Written by the stand-in on a Pod that runs a process: its ROOTWARD_POD_ADDRESS.
inline constexpr const char* kAddress = "testing.rootward.io/address";

}  // namespace rootward::testing::annotations
