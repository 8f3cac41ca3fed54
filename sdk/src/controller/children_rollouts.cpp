// The verdicts on an object's children, none of them older than what this reconcile wrote.
#include <algorithm>

#include "children.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/rollout/kinds.hpp"

namespace rootward::detail {

rollout::Summary Children::rollouts() const {
  const bool given = call_.deps().pass != nullptr && call_.deps().pass->rollouts;
  if (call_.deps().tracker == nullptr && !given) {
    throw bad_input("Context::rollouts() needs Operator::track_rollouts()");
  }
  const std::vector<Kind> workloads =
      given ? rollout::workload_kinds() : call_.deps().tracker->kinds();
  const std::vector<WatchStatus> watches =
      given ? std::vector<WatchStatus>() : call_.deps().tracker->watches();
  // The verdict on the reconciled kind is read from the status that this summary goes into.
  const auto is_ours = [ours = call_.object().kind()](const Kind& kind) {
    return kind.same_as(ours) && rollout::is_custom_resource(kind);
  };
  rollout::SummaryOptions options;
  for (const CacheReader* reader : call_.readers().owned()) {
    const auto is_it = [&](const Kind& kind) { return kind.same_as(reader->kind()); };
    const auto awaits_it = [&](const WatchStatus& watch) {
      return !watch.synced && watch.refused && rollout::is_custom_resource(reader->kind()) &&
             rollout::spells(watch.resource, reader->kind());
    };
    if (is_ours(reader->kind()) ||
        (std::ranges::none_of(workloads, is_it) && std::ranges::none_of(watches, awaits_it))) {
      continue;
    }
    for (const auto& [which, generation] : wanted_) {
      if (which.first != reader || generation == 0 || is_elsewhere(which.second)) continue;
      Object expected(empty_object(reader->kind(), which.second));
      expected.set({"metadata", "generation"}, generation);
      // The tracker may still know an earlier object of this name.
      if (const EntryPtr cached = reader->get(which.second)) {
        expected.set({"metadata", "uid"}, cached->uid);
      }
      options.expected.push_back(std::move(expected));
    }
  }
  if (given) return call_.deps().pass->rollouts(std::move(options));
  std::vector<rollout::Rollout> owned = call_.deps().tracker->owned_by(call_.object().uid());
  std::erase_if(owned, [&](const rollout::Rollout& one) { return is_ours(one.kind()); });
  return rollout::Summary(std::move(owned), options);
}

}  // namespace rootward::detail
