#include "cause.hpp"

#include <algorithm>

#include "field_paths.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/log_level.hpp"

namespace rootward {

std::string_view to_string(TriggerType type) {
  return detail::kTriggerNames.at(static_cast<std::size_t>(type));
}

namespace detail {

Cause cause_of(TriggerType type, const Kind& kind, const Key& key, const EntryPtr& before,
               const EntryPtr& after) {
  Cause cause{.type = type, .kind = &kind, .key = key};
  if (!before || !after || before->uid != after->uid) return cause;
  // Inside a string the quotes would be escaped. A field of that name elsewhere does no harm.
  cause.update = !contains(after->text, "\"deletionTimestamp\":");
  cause.same_generation = after->generation > 0 && before->generation == after->generation;
  cause.status_changed = before->status_digest != after->status_digest;
  cause.version = stable_hash(after->version);
  if (logs_debug() && !before->text.empty() && !after->text.empty()) {
    cause.paths = std::make_shared<const std::vector<std::string>>(
        changed_paths(Json::parse(before->text), Json::parse(after->text)));
  }
  return cause;
}

void add_cause(Causes& causes, Cause cause) {
  constexpr std::size_t kMostCauses = 16;
  const auto same_type = [&](const Cause& other) { return other.type == cause.type; };
  const auto repeats = [&](const Cause& other) {
    return same_type(other) && other.kind == cause.kind && other.key == cause.key && !cause.paths &&
           other.update == cause.update &&
           (other.version == cause.version || (other.is_progress() && cause.is_progress()));
  };
  if (std::ranges::any_of(causes, repeats)) return;
  if (causes.size() < kMostCauses || std::ranges::none_of(causes, same_type)) {
    causes.push_back(std::move(cause));
  } else if (cause.type == TriggerType::Object || !cause.update) {
    // An edit or a deletion must still be seen by whatever slows an object down.
    *std::ranges::find_if(causes.rbegin(), causes.rend(), same_type) = std::move(cause);
  }
}

std::vector<Trigger> triggers_of(const Causes& causes) {
  std::vector<Trigger> triggers;
  for (const Cause& cause : causes) {
    Trigger trigger{cause.type, cause.kind != nullptr ? *cause.kind : Kind(), cause.key};
    if (std::ranges::count(triggers, trigger) == 0) triggers.push_back(std::move(trigger));
  }
  return triggers;
}

}  // namespace detail
}  // namespace rootward
