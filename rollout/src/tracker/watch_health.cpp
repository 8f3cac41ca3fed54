#include "tracker/watch_health.hpp"

#include <algorithm>

namespace rootward::rollout::detail {
namespace {

using Role = TrackedKind::Role;

// Verdicts can do without Events, and the verdict on a kind without Pods reads one object.
bool is_optional(const TrackedKind& type) {
  return type.role == Role::Event || (type.role == Role::Workload && !type.rules);
}

}  // namespace

void WatchHealth::listing(const TrackedKind& type, Instant now) {
  WatchState& watch = watches_[&type];
  if (!watch.first_listing) watch.first_listing = now;
  if (!is_optional(type) && watch.synced && !watch.lost && !watch.relisting) watch.relisting = now;
}

void WatchHealth::listed(const TrackedKind& type, Instant now) {
  if (all_workloads_lost()) outage_ended_ = now;
  watches_[&type] = {.synced = true, .just_listed = true};
}

void WatchHealth::watching(const TrackedKind& type, Instant now) {
  if (watches_[&type].lost) caught_up_ = now + kCatchingUp;
  listed(type, now);
  watches_[&type].just_listed = false;
}

void WatchHealth::failed(const TrackedKind& type, bool refused, Instant now) {
  WatchState& watch = watches_[&type];
  const bool optional = is_optional(type);
  watch.refused = watch.refused || refused || optional;
  if (optional) return;
  // One that may list but not watch is kept fresh by its retries.
  if (watch.synced && !watch.lost && !(watch.just_listed && refused)) watch.lost = now;
  watch.just_listed = false;
  watch.relisting.reset();
}

bool WatchHealth::any_lost() const {
  return std::any_of(watches_.begin(), watches_.end(),
                     [](const auto& watch) { return watch.second.lost.has_value(); });
}

bool WatchHealth::all_workloads_lost() const {
  bool some_lost = false;
  for (const auto& [type, watch] : watches_) {
    if (!type->rules || !watch.synced) continue;
    if (!watch.lost) return false;
    some_lost = true;
  }
  return some_lost;
}

std::optional<MissingKinds> WatchHealth::missing(Instant now,
                                                 std::chrono::seconds overlooked) const {
  if (all_workloads_lost() || now < caught_up_) return {};
  MissingKinds missing;
  for (const auto& [type, watch] : watches_) {
    if (type->role == Role::Event &&
        now >= watch.first_listing.value_or(now) + kPatienceWithEvents) {
      continue;
    }
    if (!watch.synced && !watch.refused) return {};
    if (watch.relisting && now >= *watch.relisting + overlooked &&
        now < *watch.relisting + kPatience) {
      return {};
    }
    const auto patience = watch.refused ? kPatienceIfRefused : kPatience;
    if (watch.lost && now < std::max(*watch.lost, outage_ended_) + patience) return {};
    if (watch.synced && !watch.lost) continue;
    if (type->role == Role::Pod || type->is_revision()) missing.insert(type);
  }
  return missing;
}

}  // namespace rootward::rollout::detail
