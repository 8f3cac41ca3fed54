#include "status/watch/cluster_contact.hpp"

#include <utility>

#include "rootward/rollout/kinds.hpp"

namespace rootward::cli {

bool ClusterContact::check(const rollout::Tracker& tracker, Instant now) {
  std::optional<Kind> silent;
  bool denied = false;
  lost_ = false;
  for (const WatchStatus& status : tracker.watches()) {
    for (const Kind& kind : kinds_) {
      if (status.current || !rollout::spells(status.resource, kind)) continue;
      if (!denied) silent = kind;
      denied = denied || (status.refused && !status.synced);
      lost_ = lost_ || (status.synced && !status.refused);
    }
  }
  if (!silent) {
    record_contact(now);
    return true;
  }
  lost_ = lost_ && now - heard_ >= std::chrono::seconds(2);
  const Duration pause = patience_.refusal / 3;
  if (now < probe_due_ || (!denied && now - heard_ < patience_.refusal - pause)) return !denied;
  try {
    client_.list(*silent, [](const Object&) {},
                 {.ns = ns_, .label_selector = "rootward.io/matches=nothing"});
    record_contact(now);
  } catch (const Error& error) {
    // A server that has just started gives false refusals, however long it was away.
    const bool refused = is_refusal(error) || error.code() == ErrorCode::Unauthorized;
    const bool refused_before = std::exchange(probe_refused_, refused);
    if ((refused && (denied || refused_before)) || now - heard_ >= patience_.outage) throw;
  }
  probe_due_ = std::chrono::steady_clock::now() + pause;
  return !denied;
}

void ClusterContact::record_contact(Instant now) {
  heard_ = now;
  probe_refused_ = false;
}

}  // namespace rootward::cli
