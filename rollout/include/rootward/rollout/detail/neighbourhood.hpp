// What a tracker knows, at one instant, of a workload and of its siblings: those under the same
// root owner, or in the same group. It is read from memory. Thread-safe.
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
  std::string group{};  // set if it is a sibling by that alone
};

struct SiblingLabels {
  std::string_view guard{};  // the key of Neighbour::label
  std::string_view group{};
  std::optional<std::string_view> group_value{};  // in place of the workload's cached one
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
                            const SiblingLabels& labels);
// The workload's JSON, from the API server. Throws Error, after a second at the latest.
std::string read_workload(const Tracker& tracker, const Kind& kind, const Key& key);

// Pure. Whether its controller would replace Pods to match a new template.
bool follows_template(const Workload& workload);
// Pure. Whether `workload` is newer than the verdict, and differs by a rollout.
bool is_starting(const Workload& workload, const Rollout& judged);

bool has_faulty_pod(const Rollout& rollout);  // of its current revision
const Uid& uid_of(const Rollout& rollout);

}  // namespace rootward::rollout::detail
