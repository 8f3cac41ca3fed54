// What the tracker knows, at one instant, of a workload and of its siblings. Siblings have the same
// root owner, or the same group label. Thread-safe.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rootward/rollout/detail/cache_view.hpp"

namespace rootward::admission::detail {

using rollout::detail::Uid;
using rollout::detail::Workload;
using Freshness = rollout::detail::CacheView::Freshness;

struct GuardedRollout {
  rollout::Rollout rollout;
  bool starting = false;  // the cache shows a rollout that the verdict does not yet
  std::string label{};    // the value of its guard label
  std::string group{};    // set if only that makes it a sibling
};

struct Siblings {
  Freshness cache = Freshness::Cold;
  bool cached = false;  // if not, nothing below is known
  bool controlled = false;
  std::string label{};
  std::vector<std::uint64_t> templates{};  // the digests of its retained revisions
  std::optional<GuardedRollout> self{};    // empty until it has been judged
  std::vector<GuardedRollout> others{};
};

// `group` stands in for the workload's cached group label.
Siblings find_siblings(const rollout::Tracker& tracker, const Uid& uid, std::string_view ns,
                       std::optional<std::string_view> group);

// Whether its controller would replace Pods to match a new template.
bool follows_template(const Workload& workload);
// Whether `workload` is newer than the verdict, and differs by a rollout.
bool is_starting(const Workload& workload, const rollout::Rollout& judged);

}  // namespace rootward::admission::detail
