// A workload called web, with an old and a new revision, to which a test adds Pods. Times are
// seconds from the new revision's creation, and the status counts the Pods as a controller would.
#pragma once

#include <fmt/core.h>
#include <optional>
#include <string>
#include <vector>

#include "rootward/base/strings.hpp"
#include "rootward/rollout/assess.hpp"

namespace rootward::rollout::scenes {

inline Time at(int seconds) {
  return Time(std::chrono::seconds(1'800'000'000 + seconds));
}

inline std::string stamp(int seconds) {
  return format_time(at(seconds));
}

inline Json condition(const char* type, const char* status, int since, const char* reason = "",
                      const std::string& message = "") {
  return {{"type", type},
          {"status", status},
          {"lastTransitionTime", stamp(since)},
          {"lastUpdateTime", stamp(since)},
          {"reason", reason},
          {"message", message}};
}

// Container statuses.
inline Json waiting(const char* reason, const std::string& message = "") {
  return {{"name", "app"}, {"state", {{"waiting", {{"reason", reason}, {"message", message}}}}}};
}

inline Json running(int since) {
  return {{"name", "app"}, {"state", {{"running", {{"startedAt", stamp(since)}}}}}};
}

inline Json run_of(int seconds) {
  return {
      {"terminated", {{"exitCode", 1}, {"startedAt", stamp(-seconds)}, {"finishedAt", stamp(0)}}}};
}

inline Json restarted(Json container, int restarts, int last_run = 1) {
  return container.set("restartCount", restarts).set("lastState", run_of(last_run));
}

inline Json crashing() {
  return restarted(waiting("CrashLoopBackOff"), 3);
}

struct PodSpec {
  bool old = false;
  std::optional<Json> container{};  // if given, the Pod is not Ready
  int since = 0;                    // its creation, and Ready's transition
  std::optional<int> deleted{};
  const char* phase = "Running";
};

inline const std::vector<std::string> kKinds{"Deployment", "StatefulSet", "DaemonSet",
                                             "ReplicaSet"};

class Scene {
 public:
  Scene(const std::string& kind, int wanted) : kind_(kind), wanted_(wanted) {
    workload = object("apps/v1", kind, "web", 0);
    workload.set({"metadata", "generation"}, 2).set({"status", "observedGeneration"}, 2);
    workload.set("spec", {{"replicas", wanted}, {"template", {{"spec", {{"hostname", "new"}}}}}});
    if (kind != "ReplicaSet") {
      add_revision("old", 1, -5000);
      add_revision("new", 2, 0);
    }
    count();
  }

  // Pods are named web-0, web-1 and so on.
  Scene& pod(const PodSpec& spec = {}) {
    const std::string revision = spec.old ? "web-old" : "web-new";
    Object made = object("v1", "Pod", "web-" + std::to_string(pods_++), spec.since);
    own(made, kind_ == "Deployment" ? "ReplicaSet" : kind_,
        kind_ == "Deployment" ? revision : "web");
    made.set({"metadata", "labels", "controller-revision-hash"}, revision);
    if (spec.deleted) made.set({"metadata", "deletionTimestamp"}, stamp(*spec.deleted));
    const Json ready = condition("Ready", spec.container ? "False" : "True", spec.since);
    made.set("status", {{"phase", spec.phase}, {"conditions", Json::array({ready})}});
    if (spec.container) made.set({"status", "containerStatuses"}, Json::array({*spec.container}));
    owned.push_back(made);
    if (!spec.deleted && std::string_view(spec.phase) == "Running") {
      ++replicas_;
      updated_ += spec.old ? 0 : 1;
      ready_ += spec.container ? 0 : 1;
    }
    count();
    return *this;
  }

  Scene& set(std::initializer_list<std::string_view> path, const Json& value) {
    workload.set(path, value);
    return *this;
  }

  Scene& progressing(const char* status, const char* reason, const std::string& message = "") {
    return set({"status", "conditions"},
               Json::array({condition("Progressing", status, 0, reason, message)}));
  }

  Scene& refuse(const std::string& message, int since = 0) {
    const Json refusal = condition("ReplicaFailure", "True", since, "FailedCreate", message);
    (kind_ == "Deployment" ? find("web-new") : workload)
        .set({"status", "conditions"}, Json::array({refusal}));
    return *this;
  }

  // About the workload or one of its Pods.
  Scene& event(const std::string& about, const char* reason, const std::string& message, int when) {
    Object made = object("v1", "Event", fmt::format("{}.{}", about, owned.size()), when);
    made.set("involvedObject",
             {{"kind", about == "web" ? kind_ : "Pod"}, {"name", about}, {"uid", "uid-" + about}});
    made.set("type", "Warning").set("reason", reason).set("message", message);
    owned.emplace_back(made.set("lastTimestamp", stamp(when)));
    return *this;
  }

  // Drops the owned objects of a kind, or with a name.
  Scene& without(std::string_view what) {
    std::erase_if(
        owned, [&](const Object& one) { return one.kind().name() == what || one.name() == what; });
    return *this;
  }

  Object& find(std::string_view name) {
    for (Object& one : owned) {
      if (one.name() == name) return one;
    }
    throw std::logic_error("the scene has no " + std::string(name));
  }

  void add_revision(const std::string& id, int number, int created) {
    const bool deployment = kind_ == "Deployment";
    Object made =
        object("apps/v1", deployment ? "ReplicaSet" : "ControllerRevision", "web-" + id, created);
    own(made, kind_, "web");
    made.set({"metadata", "labels", "controller-revision-hash"}, "web-" + id);
    made.set({"metadata", "annotations", "deployment.kubernetes.io/revision"},
             std::to_string(number));
    made.set("revision", number).set({"spec", "template", "spec", "hostname"}, id);
    owned.push_back(made);
  }

  Verdict verdict(int now, const AssessOptions& options = {}) const {
    return assess(workload, owned, at(now), options);
  }

  // "Reason", then "/Cause" for a timeout, then the culprits.
  std::string says(int now, const AssessOptions& options = {}) const {
    const Verdict found = verdict(now, options);
    std::string text(to_string(found.reason()));
    if (found.phase() == Phase::TimedOut) text += "/" + std::string(to_string(found.cause()));
    for (const std::string& name : found.culprits()) text += " " + name;
    return text;
  }

  // What it says a second before `instant`, and at it; and whether the first saw that coming.
  std::string turns(int instant, const AssessOptions& options = {}) const {
    const bool foreseen = verdict(instant - 1, options).valid_until() == at(instant);
    return says(instant - 1, options) + (foreseen ? " > " : " unforeseen ") +
           says(instant, options);
  }

  Object workload;
  std::vector<Object> owned;

 private:
  static Object object(const char* api_version, const std::string& kind, const std::string& name,
                       int created) {
    return Object({{"apiVersion", api_version},
                   {"kind", kind},
                   {"metadata",
                    {{"name", name},
                     {"namespace", "shop"},
                     {"uid", "uid-" + name},
                     {"creationTimestamp", stamp(created)}}}});
  }

  static void own(Object& child, const std::string& kind, const std::string& name) {
    child.set({"metadata", "ownerReferences"},
              Json::array({controller_reference({Kind("apps/v1", kind), name, "uid-" + name})}));
  }

  void count() {
    Json& status = workload.edit("status");
    const bool daemons = kind_ == "DaemonSet";
    status.set(daemons ? "currentNumberScheduled" : "replicas", replicas_);
    status.set(daemons ? "updatedNumberScheduled" : "updatedReplicas", updated_);
    status.set(daemons ? "numberReady" : "readyReplicas", ready_);
    status.set(daemons ? "numberAvailable" : "availableReplicas", ready_);
    if (daemons) status.set("desiredNumberScheduled", wanted_);
    if (kind_ != "StatefulSet") return;
    const bool done = updated_ == replicas_;
    status.set("updateRevision", "web-new").set("currentRevision", done ? "web-new" : "web-old");
    status.set("currentReplicas", done ? replicas_ : replicas_ - updated_);
  }

  std::string kind_;
  int wanted_;
  int pods_ = 0;
  int replicas_ = 0;
  int updated_ = 0;
  int ready_ = 0;
};

}  // namespace rootward::rollout::scenes
