// What a tracker knows, at one instant, of a workload and of those under the same root owner. It is
// read from memory, in time that grows only with their number. Thread-safe.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rootward/rollout/detail/model.hpp"
#include "rootward/rollout/tracker.hpp"

namespace rootward::rollout::detail {

struct Neighbour {
  Rollout rollout;
  bool starting = false;  // the cache shows a rollout that the verdict does not yet
  std::string label{};
};

struct Neighbourhood {
  // Stale also when a refused list hides what a verdict or a revert depends on.
  enum class Cache { Cold, Stale, Current };

  Cache cache = Cache::Cold;
  bool cached = false;  // if not, nothing below is known
  bool controlled = false;
  std::string label{};
  std::vector<std::uint64_t> templates{};  // the digests of its retained revisions, from JSON
  std::optional<Neighbour> self{};         // empty until it has been judged
  std::vector<Neighbour> siblings{};
};

// Whether its templates can be compared with those of reviews.
bool is_for_guard(const Tracker& tracker);
Neighbourhood neighbourhood(const Tracker& tracker, const Uid& workload, std::string_view ns,
                            std::string_view label);

// Pure. Whether its controller would replace Pods to match a new template.
bool follows_template(const Workload& workload);
// Pure. Whether `workload` is newer than the verdict, and differs by a rollout.
bool is_starting(const Workload& workload, const Rollout& judged);

const Uid& uid_of(const Rollout& rollout);

}  // namespace rootward::rollout::detail
