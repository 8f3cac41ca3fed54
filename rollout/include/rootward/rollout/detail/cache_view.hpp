// Reading a tracker's cache directly, for a caller that must answer at once from what is known at
// one instant. The guard does.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "rootward/rollout/detail/workload.hpp"
#include "rootward/rollout/tracker.hpp"

namespace rootward::rollout::detail {

// A tracker that keeps labels, and whose template digests compare with those of JSON objects. It
// also judges every workload that has the label `label`, but if `options` leave such a workload
// out, only a CacheView shows it.
Tracker inspectable_tracker(const Client& client, TrackerOptions options, std::string label);
bool is_inspectable(const Tracker& tracker);
const Client& client_of(const Tracker& tracker);

// It holds the tracker's lock, so keep it briefly. What it returns is valid for as long as it is.
class CacheView {
 public:
  // It is also stale when a refused list hides Pods or revisions.
  enum class Freshness { Cold, Stale, Current };

  explicit CacheView(const Tracker& tracker);

  // Of the namespace's caches, and of the workload's revisions if one is given.
  Freshness freshness(std::string_view ns, const Workload* workload = nullptr) const;
  const Workload* find_workload(const Uid& uid, std::string_view ns) const;
  const Rollout* find_rollout(const Workload& workload) const;  // null until it has been judged
  std::vector<std::uint64_t> revision_digests(const Workload& workload) const;
  // The rollouts under `root` in any namespace, and its own if it is a workload.
  std::vector<Rollout> rollouts_of_root(const Uid& root) const;
  void each_workload(std::string_view ns, const std::function<void(const Workload&)>& visit) const;

 private:
  const auto* scope_of(std::string_view ns) const;

  const Tracker& tracker_;
  const std::lock_guard<std::mutex> lock_;
};

const Uid& uid_of(const Rollout& rollout);
std::uint64_t template_digest_of(const Rollout& rollout);
bool has_faulty_pod(const Rollout& rollout);  // of its current revision

}  // namespace rootward::rollout::detail
