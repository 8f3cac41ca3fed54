// What is kept of a trigger while its key waits in the queue. Plain values and pure functions.
#pragma once

#include <array>

#include "rootward/kube/detail/kind_cache.hpp"
#include "rootward/sdk/triggers.hpp"

namespace rootward::detail {

// In the order of TriggerType.
inline constexpr std::array<std::string_view, 8> kTriggerNames{
    "start", "object", "child", "watched", "rollout", "timer", "retry", "enqueued"};

struct Cause {
  TriggerType type = TriggerType::Start;
  bool update = false;  // neither a creation nor a deletion
  bool same_generation = false;
  bool status_changed = false;
  bool own_status = false;     // this process changed the status, and nothing else changed
  bool listed = false;         // a list showed it, so it may have happened long ago
  const Kind* kind = nullptr;  // of what changed; it lasts as long as the controller
  Key key{};
  std::uint64_t version = 0;  // the hash of the resourceVersion that the change made
  // Only at debug level, and if the kind's objects are cached.
  std::shared_ptr<const std::vector<std::string>> paths{};

  bool is_about(const Kind& its_kind, const Key& its_key) const {
    return kind != nullptr && key == its_key && kind->same_as(its_kind);
  }
  // What another object's own controller reports, as opposed to an edit.
  bool is_progress() const { return type != TriggerType::Object && same_generation; }
};
using Causes = std::vector<Cause>;

Cause cause_of(TriggerType type, const Kind& kind, const Key& key, const EntryPtr& before,
               const EntryPtr& after);

// Merges repeats. The list is bounded, but has every type that was added.
void add_cause(Causes& causes, Cause cause);
std::vector<Trigger> triggers_of(const Causes& causes);

}  // namespace rootward::detail
