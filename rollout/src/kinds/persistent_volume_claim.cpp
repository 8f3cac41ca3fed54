// A claim is ready once it is Bound. Only its Events say why one is Pending.
#include "causes/classify_event.hpp"
#include "judge/judge.hpp"
#include "kinds/decode/object_kind.hpp"
#include "status/signals.hpp"

namespace rootward::rollout::detail {
namespace {

// The class may come later in the release, and a provisioner's first tries often time out.
constexpr Duration kGraceOfMissingClass = std::chrono::seconds(60);
constexpr Duration kGraceOfProvisioning = std::chrono::seconds(180);

Reading read_bound_claim(const Object& object) {
  for (const char* type : {"ControllerResizeError", "NodeResizeError", "ModifyVolumeError"}) {
    if (const StatusCondition error = condition_named(object, type); error.is_true()) {
      return {.reason = Reason::ReportedFailure,
              .message = "its volume cannot be changed" + error.detail(),
              .advice = "Ask for a size and attributes that its storage can give",
              .since = error.changed,
              .grace = kGraceOfProvisioning};
    }
  }
  // That may wait for a Pod to mount it, which may never come.
  if (condition_named(object, "FileSystemResizePending").is_true()) {
    return {Reason::Ready, "it is Bound; its file system grows once a Pod mounts it"};
  }
  if (condition_named(object, "Resizing").is_true()) {
    return {Reason::NotReady, "its volume is being resized",
            "Check that its CSI driver can resize volumes, and read the log of its resizer"};
  }
  const std::string volume = quoted_text(object["spec"]["volumeName"]);
  return {Reason::Ready, volume.empty() ? "it is Bound" : "it is Bound to " + volume};
}

Reading read_persistent_volume_claim(const TrackedKind&, const Object& object) {
  const std::string phase = quoted_text(object["status"]["phase"]);
  if (phase == "Bound") return read_bound_claim(object);
  if (phase == "Lost") {
    return {.reason = Reason::ReportedFailure,
            .message = "it has lost its volume",
            .advice = "Restore its PersistentVolume, or delete the claim and create it again",
            .retried = false};
  }
  const bool has_node = object.annotation("volume.kubernetes.io/selected-node").has_value();
  return {.reason = Reason::NotReady,
          .message = "it is Pending, and has no volume yet",
          .advice =
              "Check that its StorageClass, or a default one, exists and has a running "
              "provisioner, or that a PersistentVolume fits it",
          .events_may_fail = true,
          .may_await_consumer = !has_node};
}

Reading claim_by_events(Reading reading, std::span<const CachedEvent> events) {
  const CachedEvent* binding = find_event(events, Topic::Binding);
  const CachedEvent* failure = find_event(events, Topic::OtherWarning);
  if (failure != nullptr && failure->reason != "ProvisioningFailed") failure = nullptr;
  if (reading.may_await_consumer && binding != nullptr &&
      binding->reason == "WaitForFirstConsumer" &&
      (failure == nullptr || failure->last < binding->last)) {
    reading.reason = Reason::WaitingForConsumer;
    reading.message = "it gets its volume once a Pod uses it";
  } else if (reading.events_may_fail && failure != nullptr) {
    const bool lacks_class =
        failure->message.starts_with("storageclass") && failure->message.ends_with("not found");
    // Only a class that exists has a provisioner to wait for.
    if (lacks_class && binding != nullptr && binding->last > failure->last) return reading;
    reading.reason = Reason::ReportedFailure;
    reading.message = "its volume cannot be provisioned: " + quoted_text(failure->message);
    reading.advice = lacks_class ? "Create that StorageClass, or create the claim again with one "
                                   "that `kubectl get storageclass` lists"
                                 : "Check its size, its access modes and the provisioner's log";
    reading.since = failure->first;
    reading.grace = lacks_class ? kGraceOfMissingClass : kGraceOfProvisioning;
  }
  return reading;
}

Judgement judge_claim(const Evidence& evidence, Time now, const AssessOptions& options,
                      const Observed& observed) {
  if (evidence.workload == nullptr || evidence.events == nullptr) {
    return judge_by_status(evidence, now, options, observed);
  }
  const Workload& claim = *evidence.workload;
  const auto events = evidence.events->about(claim.uid, claim.key.ns);
  return judge_reading(claim_by_events(*claim.reading, events), evidence, now, options, observed);
}

}  // namespace

const TrackedKind& persistent_volume_claim_kind() {
  static const TrackedKind kind = [] {
    TrackedKind type = object_kind({"v1", "PersistentVolumeClaim"}, "persistentvolumeclaims",
                                   read_persistent_volume_claim);
    type.judge = judge_claim;
    return type;
  }();
  return kind;
}

}  // namespace rootward::rollout::detail
