#include "lease_state_machine.hpp"

#include <algorithm>

#include "rootward/base/bad_input.hpp"

namespace rootward::detail {
namespace {

using std::chrono::seconds;

Duration duration_of(const Object& lease, Duration fallback) {
  const Json& given = lease["spec"]["leaseDurationSeconds"];
  return given.is_int() ? seconds(std::clamp<std::int64_t>(given.as_int(), 0, INT32_MAX))
                        : fallback;
}

}  // namespace

Rights election_rights(const std::string& lease) {
  // RBAC cannot limit `create` to one name.
  return {{"coordination.k8s.io", "leases", {"get", "update"}, lease},
          {"coordination.k8s.io", "leases", {"create"}}};
}

void check(const LeaseTiming& timing) {
  if (timing.retry_period > Duration::zero() && timing.retry_period < timing.renew_deadline &&
      timing.renew_deadline < timing.lease_duration &&
      timing.lease_duration <= std::chrono::hours(24)) {
    return;
  }
  throw bad_input(
      "leader election needs 0 < retry period < renew deadline < lease duration <= "
      "24h, not {}, {} and {}",
      format_duration(timing.retry_period), format_duration(timing.renew_deadline),
      format_duration(timing.lease_duration));
}

LeaseStateMachine::LeaseStateMachine(Key key, std::string identity, LeaseTiming timing,
                                     std::uint64_t seed)
    : key_(std::move(key)),
      identity_(std::move(identity)),
      timing_(timing),
      jitter_(timing.retry_period, timing.retry_period, seed) {}

std::string LeaseStateMachine::holder() const {
  return lease_ ? (*lease_)["spec"]["holderIdentity"].string_or("") : "";
}

// An Update keeps the uid and the resourceVersion that were read, so it loses any race, and cannot
// bring back a Lease that was deleted.
Json LeaseStateMachine::claim(Time wall) const {
  Json lease = lease_ ? Json(*lease_)
                      : Json{{"apiVersion", "coordination.k8s.io/v1"},
                             {"kind", "Lease"},
                             {"metadata", {{"name", key_.name}, {"namespace", key_.ns}}}};
  lease.edit("metadata").erase("managedFields");
  Json& spec = lease.edit("spec");
  if (holder() != identity_) {
    spec.set("leaseTransitions", lease_ ? spec["leaseTransitions"].int_or(0) + 1 : 0);
    spec.set("holderIdentity", identity_).set("acquireTime", format_micro_time(wall));
  }
  spec.set("leaseDurationSeconds", std::chrono::ceil<seconds>(timing_.lease_duration).count());
  spec.set("renewTime", format_micro_time(wall));
  return lease;
}

std::optional<Json> LeaseStateMachine::release(Time wall) const {
  if (holder() != identity_) return {};
  Json lease = claim(wall);
  // The last renewal stays, since the next leader reports whatever happened after it.
  lease.set({"spec", "renewTime"}, (*lease_)["spec"]["renewTime"]);
  lease.edit("spec").set("holderIdentity", "").set("leaseDurationSeconds", 1);
  return lease;
}

void LeaseStateMachine::read(std::optional<Object> lease, Instant now) {
  const auto held_by_another = [this] { return !holder().empty() && holder() != identity_; };
  // Deleting a Lease does not stop its holder, who may have renewed it just before.
  if (!lease && held_by_another()) free_at_ = now + duration_of(*lease_, timing_.lease_duration);
  const bool changed = lease && (!lease_ || (*lease)["spec"] != (*lease_)["spec"]);
  lease_ = std::move(lease);
  if (lease_ && holder() != identity_) leads_until_.reset();
  if (changed) {
    free_at_ = held_by_another() ? now + duration_of(*lease_, timing_.lease_duration) : now;
  }
  if (now >= free_at_) {
    action_ = lease_ ? Action::Update : Action::Create;
    due_ = now;
  } else {
    action_ = Action::Read;
    due_ = std::min(free_at_,
                    now + jitter_.between(timing_.retry_period * 3 / 4, timing_.retry_period));
  }
}

// Others count from when they see the write, which is after it was sent.
void LeaseStateMachine::wrote(Object lease, Instant sent) {
  lease_ = std::move(lease);
  leads_until_ = sent + timing_.renew_deadline;
  action_ = Action::Update;
  due_ = sent + timing_.retry_period;
}

void LeaseStateMachine::failed(ErrorCode code, Instant sent, Instant now) {
  const bool raced = code == ErrorCode::Conflict || code == ErrorCode::AlreadyExists ||
                     code == ErrorCode::NotFound;
  // A leader must learn soon whether it still is one.
  const bool urgent = raced && leads_until_ && now < *leads_until_;
  action_ = Action::Read;
  due_ = sent + (urgent ? timing_.retry_period / 20 : timing_.retry_period);
}

}  // namespace rootward::detail
