// Telling from metadata.managedFields whether a status that names no generation is up to date.
#include <algorithm>

#include "status/signals.hpp"
#include "status/status.hpp"

namespace rootward::rollout::detail {

Stamp unanswered_change(const Object& object) {
  if (object.generation() < 2) return {};  // there was no earlier spec
  Stamp asked;
  Stamp answered;
  for (const Json& entry : object["metadata"]["managedFields"].items()) {
    const Json& fields = entry["fieldsV1"];
    // A controller may own some of the spec too, and its writes must not keep us waiting.
    if (fields.contains("f:status")) {
      answered = std::max(answered, stamp_in(entry["time"]));
    } else if (fields.size() > (fields.contains("f:metadata") ? 1U : 0U)) {
      asked = std::max(asked, stamp_in(entry["time"]));
    }
  }
  // The times are whole seconds, so of two equal ones either may have come first.
  if (answered > asked || generation_seen_by(object["status"]) ||
      std::ranges::any_of(signals_in(object).conditions, &StatusCondition::current)) {
    return {};
  }
  return asked;
}

}  // namespace rootward::rollout::detail
