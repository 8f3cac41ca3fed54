// How a manifest tells the node stand-in what its Pod should do. Constants only.
#pragma once

// The tag is free, so that ":v2" starts a rollout. Any image not named here is healthy.
// Cluster::release makes a Pod healthy, whatever its images.
namespace rootward::testing::images {

inline constexpr const char* kHealthy = "rootward.test/healthy";
inline constexpr const char* kSlow = "rootward.test/slow";  // Ready after annotations::kDelay
inline constexpr const char* kNeverReady = "rootward.test/never-ready";      // fails its probe
inline constexpr const char* kUnpullable = "rootward.test/unpullable";       // "not found"
inline constexpr const char* kRegistryDown = "rootward.test/registry-down";  // any other pull error
inline constexpr const char* kInvalid = "rootward.test/Invalid";             // InvalidImageName
inline constexpr const char* kCrashing = "rootward.test/crashing";  // four ended runs in a second
// The Pod's first init container crashes, wherever this image appears. It needs to have one.
inline constexpr const char* kCrashingInit = "rootward.test/crashing-init";
inline constexpr const char* kMissingConfig = "rootward.test/missing-config";
inline constexpr const char* kUnschedulable = "rootward.test/unschedulable";
inline constexpr const char* kCompleting = "rootward.test/completing";  // exits 0, for Jobs
// Healthy. Once deleted, it stays for its whole grace period, or until it is released.
inline constexpr const char* kSlowToTerminate = "rootward.test/slow-to-terminate";
inline constexpr const char* kNeverTerminating = "rootward.test/never-terminating";
// Runs the container's command and args as a process on this machine, with a Pod's environment and
// ROOTWARD_POD_ADDRESS, a loopback address of the Pod's own to listen on.
inline constexpr const char* kProcess = "rootward.test/process";

}  // namespace rootward::testing::images

namespace rootward::testing::annotations {

// A duration such as "10m": every time in the Pod's status is written that much earlier.
inline constexpr const char* kBackdate = "testing.rootward.io/backdate";
// How long images::kSlow takes; "3s" unless given.
inline constexpr const char* kDelay = "testing.rootward.io/delay";
// "true" makes the Pod healthy.
inline constexpr const char* kReleased = "testing.rootward.io/released";
// What simulated containers have logged, in place of the usual lines.
inline constexpr const char* kLog = "testing.rootward.io/log";
// Written by the stand-in on a Pod that runs a process: its ROOTWARD_POD_ADDRESS.
inline constexpr const char* kAddress = "testing.rootward.io/address";

}  // namespace rootward::testing::annotations
