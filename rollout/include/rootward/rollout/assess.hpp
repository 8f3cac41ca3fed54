// Judging one workload from its objects. Pure functions.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "rootward/kube/object.hpp"
#include "rootward/kube/time.hpp"
#include "rootward/rollout/verdict.hpp"

namespace rootward::rollout {

// How long verdicts wait. A timeout limits a stall of any cause. A grace is how long one known
// fault may last, since it may pass by itself.
struct Limits {
  // How long a rollout may stall. A workload's rootward.io/timeout annotation replaces these.
  Duration deployment_timeout = std::chrono::seconds(420);
  Duration replica_set_timeout = std::chrono::seconds(300);
  Duration stateful_set_timeout = std::chrono::seconds(600);
  Duration daemon_set_timeout = std::chrono::seconds(300);

  // How long a fault may last before it counts as a failure.
  Duration missing_image_grace = std::chrono::seconds(60);
  Duration image_pull_grace = std::chrono::seconds(240);  // any other failure to pull
  Duration container_config_grace = std::chrono::seconds(120);
  Duration container_create_grace = std::chrono::seconds(240);
  Duration refusal_grace = std::chrono::seconds(60);  // the API server will not create its Pods
  // How long a finished Deployment waits for an old Pod that has outlived its grace period.
  Duration overdue_pod_grace = std::chrono::seconds(30);

  // A crash loop is this many ended runs, the latest of them short, and no new run that is steady.
  int crash_loop_runs = 4;
  Duration short_run = std::chrono::seconds(300);
  Duration steady_run = std::chrono::seconds(30);

  // These two apply only to an active rollout. Zero turns each off. A workload's
  // rootward.io/health-check-timeout and rootward.io/rollout-timeout annotations replace them.
  Duration health_check_timeout{};  // for a Pod whose containers all run to become Ready
  Duration rollout_timeout{};       // from the observed start

  // How long a new Pod must stay Ready, with no restart. Empty: 10 s for one that has no readiness
  // probe, startup probe or minReadySeconds. The annotation rootward.io/stable-for replaces it.
  std::optional<Duration> stable_for{};
  // How long crashes are tolerated, in place of `crash_loop_runs`. The annotation
  // rootward.io/crash-loop-grace replaces it.
  std::optional<Duration> crash_loop_grace{};

  // How long a Job or a Pod may be unable to start. One that runs has no limit but its own.
  Duration job_timeout = std::chrono::seconds(300);
  // How long a watcher waits for a claim, an address, an object that is absent and the like.
  Duration object_timeout = std::chrono::seconds(600);
};

struct AssessOptions {
  Limits limits{};
  // What only a watcher knows: when it last saw the workload change revision, or leave complete,
  // paused or manual; and that the current revision has not completed yet.
  std::optional<Time> observed_start{};
  bool active = false;
};

// Judges a Deployment, StatefulSet, DaemonSet or ReplicaSet. Of `owned`, it reads the Pods,
// ReplicaSets and ControllerRevisions that the workload controls, and the Events about them, and
// ignores the rest. If `owned` holds no Pods or revisions, it judges without, and the message says
// so.
// Throws Error (BadInput) for a workload of another kind, or a wrongly typed field.
Verdict assess(const Object& workload, const std::vector<Object>& owned, Time now,
               const AssessOptions& options = {});

}  // namespace rootward::rollout
