// A Service works as soon as it exists, unless a load balancer must give it an address.
#include "causes/classify_event.hpp"
#include "judge/judge.hpp"
#include "kinds/decode/object_kind.hpp"
#include "status/signals.hpp"

namespace rootward::rollout::detail {
namespace {

// A cloud often fails the first tries, while what the balancer needs is still being made.
constexpr Duration kGraceOfLoadBalancer = std::chrono::seconds(180);

Reading read_service(const TrackedKind&, const Object& object) {
  if (object["spec"]["type"].string_or("") != "LoadBalancer") return {Reason::Exists, "it exists"};
  if (auto ready = read_load_balancer(object)) return *ready;
  return {.reason = Reason::NotReady,
          .message = "its load balancer has no address yet",
          .advice =
              "Check that the cluster has a load balancer controller, and that it has "
              "addresses and quota left",
          .events_may_fail = true};
}

Judgement judge_service(const Evidence& evidence, Time now, const AssessOptions& options,
                        const Observed& observed) {
  const Workload* service = evidence.workload;
  if (service != nullptr && service->reading->events_may_fail && evidence.events != nullptr) {
    const CachedEvent* failure =
        find_event(evidence.events->about(service->uid, service->key.ns), Topic::OtherWarning);
    if (failure != nullptr && failure->reason == "SyncLoadBalancerFailed") {
      Reading reading = *service->reading;
      reading.reason = Reason::ReportedFailure;
      reading.message = "its load balancer cannot be made: " + quoted_text(failure->message);
      reading.advice = "Check its annotations, and the cloud account's quota and permissions";
      reading.since = failure->first;
      reading.grace = kGraceOfLoadBalancer;
      return judge_reading(std::move(reading), evidence, now, options, observed);
    }
  }
  return judge_by_status(evidence, now, options, observed);
}

}  // namespace

const TrackedKind& service_kind() {
  static const TrackedKind kind = [] {
    TrackedKind type = object_kind({"v1", "Service"}, "services", read_service);
    type.judge = judge_service;
    return type;
  }();
  return kind;
}

}  // namespace rootward::rollout::detail
