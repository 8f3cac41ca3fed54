#include "rootward/rollout/detail/feeds.hpp"

#include <algorithm>

namespace rootward::rollout::detail {

void Feeds::listed(Source source, Instant now) {
  if (all_workloads_lost()) outage_ended_ = now;
  feeds_[source] = {.synced = true};
}

void Feeds::watching(Source source, Instant now) {
  listed(source, now);
  feeds_[source].watching = true;
}

void Feeds::failed(Source source, bool refused, Instant now) {
  Feed& feed = feeds_[source];
  feed.refused = feed.refused || refused;
  if (source >= Source::Custom) return;  // each such verdict reads one object
  // One that may list but not watch is kept fresh by its retries.
  if (feed.synced && !feed.lost && (feed.watching || !refused)) feed.lost = now;
  feed.watching = false;
}

bool Feeds::all_workloads_lost() const {
  bool any_lost = false;
  for (const auto& [source, feed] : feeds_) {
    if (source > Source::ReplicaSet || !feed.synced) continue;
    if (!feed.lost) return false;
    any_lost = true;
  }
  return any_lost;
}

std::optional<Gaps> Feeds::gaps(Instant now) const {
  if (all_workloads_lost()) return {};
  Gaps gaps;
  for (const auto& [source, feed] : feeds_) {
    if (!feed.synced && !feed.refused) return {};
    if (feed.lost && now < std::max(*feed.lost, outage_ended_) + kPatience) return {};
    if (feed.synced && !feed.lost) continue;
    if (source == Source::Pod) gaps.pods = true;
    if (source == Source::ReplicaSet) gaps.replica_sets = true;
    if (source == Source::ControllerRevision) gaps.controller_revisions = true;
  }
  return gaps;
}

}  // namespace rootward::rollout::detail
