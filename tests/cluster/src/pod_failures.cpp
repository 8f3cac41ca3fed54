#include "pod_failures.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "rootward/base/strings.hpp"
#include "rootward/testing/images.hpp"
#include "steering.hpp"

namespace rootward::testing {
namespace {

// What a kubelet allows without --allowed-unsafe-sysctls.
constexpr std::array<std::string_view, 12> kSafeSysctls{
    "kernel.shm_rmid_forced",           "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports", "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",        "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",     "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",      "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",          "net.ipv4.tcp_wmem"};

}  // namespace

std::optional<PodFailure> rejection_of(const Object& pod) {
  if (is_released(pod)) return std::nullopt;
  for (const auto& sysctl : pod["spec"]["securityContext"]["sysctls"].items()) {
    auto name = sysctl["name"].string_or("");
    std::replace(name.begin(), name.end(), '/', '.');
    if (std::find(kSafeSysctls.begin(), kSafeSysctls.end(), name) == kSafeSysctls.end()) {
      return PodFailure{"SysctlForbidden", fmt::format("forbidden sysctl: {} not allowlisted",
                                                       detail::in_quotes(name))};
    }
  }
  return std::nullopt;
}

std::optional<PodFailure> requested_eviction(const Object& pod) {
  const auto why = pod.annotation(annotations::kEvict);
  if (!why) return std::nullopt;
  if (why == "node-pressure") {
    const char* message =
        "The node was low on resource: memory. Threshold quantity: 100Mi, available: 64Mi. ";
    return PodFailure{"Evicted", message, message};
  }
  if (why == "preemption") {
    return PodFailure{"Preempting", "Preempted in order to admit critical pod",
                      "Pod was preempted by Kubelet to accommodate a critical pod."};
  }
  if (why == "shutdown") {
    const char* message = "Pod was terminated in response to imminent node shutdown.";
    return PodFailure{"Terminated", message, message};
  }
  throw Error(ErrorCode::BadInput,
              fmt::format("{} is {}: use node-pressure, preemption or shutdown",
                          annotations::kEvict, detail::in_quotes(*why)));
}

// It is the Pod's own fault, so there is no DisruptionTarget.
PodFailure storage_eviction(const Object& pod) {
  const auto& limits = pod["spec"]["containers"][0]["resources"]["limits"];
  return {
      "Evicted",
      fmt::format("Pod ephemeral local storage usage exceeds the total limit of containers {}. ",
                  limits["ephemeral-storage"].string_or("1Gi"))};
}

}  // namespace rootward::testing
