#include "status/autoscalers.hpp"
#include <fmt/core.h>

namespace rootward::cli {

Floors autoscaler_floors(const Client& client, const Query& query) {
  Floors floors;
  const auto add = [&](const Object& autoscaler) {
    for (const Json& condition : autoscaler["status"]["conditions"].items()) {
      // It says this too until it has seen a workload that was made after it.
      if (condition["type"] == "AbleToScale" && condition["status"] == "False" &&
          condition["reason"] != "FailedGetScale") {
        return;
      }
    }
    const Json& target = autoscaler["spec"]["scaleTargetRef"];
    if (!target["apiVersion"].string_or("").starts_with("apps/")) return;
    floors[{autoscaler.ns(), target["kind"].string_or(""), target["name"].string_or("")}] = {
        autoscaler.name(), autoscaler["spec"]["minReplicas"].int_or(1)};
  };
  for (const std::string& ns : query.scopes()) try {
      client.list({"autoscaling/v2", "HorizontalPodAutoscaler"}, add, {.ns = ns});
    } catch (const Error& error) {
      if (error.code() == ErrorCode::Stopped) throw;
    }
  return floors;
}

Lines awaited_pods(const Floors& floors, const Verdicts& verdicts) {
  Lines awaited;
  if (floors.empty()) return awaited;
  for (const rollout::Verdict& verdict : verdicts) {
    const auto floor = floors.find(identity(verdict));
    // An autoscaler leaves a workload with no replicas alone.
    const int desired = verdict.replicas().desired;
    if (floor == floors.end() || desired == 0 || desired >= floor->second.replicas) continue;
    awaited.push_back(
        fmt::format("waiting for HorizontalPodAutoscaler {} to scale {} up to its minimum of {}",
                    floor->second.autoscaler, title(verdict), floor->second.replicas));
  }
  return awaited;
}

}  // namespace rootward::cli
