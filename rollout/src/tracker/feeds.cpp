#include "rootward/rollout/detail/feeds.hpp"

#include <algorithm>

namespace rootward::rollout::detail {

void Feeds::listing(Source source, Instant now) {
  Feed& feed = feeds_[source];
  if (!feed.first_listing) feed.first_listing = now;
  if (source < Source::Event && feed.synced && !feed.lost && !feed.relisting) feed.relisting = now;
}

void Feeds::listed(Source source, Instant now) {
  if (all_workloads_lost()) outage_ended_ = now;
  feeds_[source] = {.synced = true, .just_listed = true};
}

void Feeds::watching(Source source, Instant now) {
  if (feeds_[source].lost) caught_up_ = now + kCatchingUp;
  listed(source, now);
  feeds_[source].just_listed = false;
}

void Feeds::failed(Source source, bool refused, Instant now) {
  Feed& feed = feeds_[source];
  // Verdicts can do without Events, and each on a custom kind reads one object.
  const bool optional = source >= Source::Event;
  feed.refused = feed.refused || refused || optional;
  if (optional) return;
  // One that may list but not watch is kept fresh by its retries.
  if (feed.synced && !feed.lost && !(feed.just_listed && refused)) feed.lost = now;
  feed.just_listed = false;
  feed.relisting.reset();
}

bool Feeds::any_lost() const {
  return std::any_of(feeds_.begin(), feeds_.end(),
                     [](const auto& feed) { return feed.second.lost.has_value(); });
}

bool Feeds::all_workloads_lost() const {
  bool some_lost = false;
  for (const auto& [source, feed] : feeds_) {
    if (source > Source::ReplicaSet || !feed.synced) continue;
    if (!feed.lost) return false;
    some_lost = true;
  }
  return some_lost;
}

std::optional<Gaps> Feeds::gaps(Instant now, std::chrono::seconds overlooked) const {
  if (all_workloads_lost() || now < caught_up_) return {};
  Gaps gaps;
  for (const auto& [source, feed] : feeds_) {
    if (source == Source::Event && now >= feed.first_listing.value_or(now) + kPatienceWithEvents) {
      continue;
    }
    if (!feed.synced && !feed.refused) return {};
    if (feed.relisting && now >= *feed.relisting + overlooked &&
        now < *feed.relisting + kPatience) {
      return {};
    }
    const auto patience = feed.refused ? kPatienceIfRefused : kPatience;
    if (feed.lost && now < std::max(*feed.lost, outage_ended_) + patience) return {};
    if (feed.synced && !feed.lost) continue;
    if (source == Source::Pod) gaps.pods = true;
    if (source == Source::ReplicaSet) gaps.replica_sets = true;
    if (source == Source::ControllerRevision) gaps.controller_revisions = true;
  }
  return gaps;
}

}  // namespace rootward::rollout::detail
