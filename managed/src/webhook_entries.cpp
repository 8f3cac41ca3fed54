#include "webhook_entries.hpp"

#include <algorithm>

namespace rootward::managed {
namespace {

// The server stores an absent selector as an empty one, and drops empty lists. An empty string
// stays, since it is a label's value.
Json without_empty_parts(const Json& value) {
  if (!value.is_array() && !value.is_object()) return value;
  Json rest = nullptr;
  for (const Json& item : value.items()) rest.push_back(without_empty_parts(item));
  for (const auto& [key, member] : value.members()) {
    if (Json part = without_empty_parts(member); !part.is_null()) rest.set(key, std::move(part));
  }
  return rest;
}

void correct_entry(Json& entry, const Json& wanted) {
  for (const char* filter : {"namespaceSelector", "objectSelector", "matchConditions"}) {
    Json ours = without_empty_parts(wanted[filter]);
    if (without_empty_parts(entry[filter]) == ours) continue;
    entry.erase(filter);
    if (!ours.is_null()) entry.set(filter, std::move(ours));
  }
  // The server rejects an entry with both, so the other one would block our apply.
  const Json& route = wanted["clientConfig"];
  const bool by_url = route.contains("url");
  if (entry.erase({"clientConfig", by_url ? "service" : "url"})) {
    const char* ours = by_url ? "url" : "service";
    entry.set({"clientConfig", ours}, route[ours]);
  }
}

}  // namespace

std::optional<Json> corrected_webhooks(const Json& live, const Json& wanted) {
  Json corrected = live;
  for (std::size_t i = 0; i < live.size(); ++i) {
    const auto ours = std::ranges::find_if(
        wanted.items(), [&](const Json& entry) { return entry["name"] == live[i]["name"]; });
    if (ours != wanted.items().end()) correct_entry(corrected.edit(i), *ours);
  }
  if (corrected == live) return {};
  return corrected;
}

}  // namespace rootward::managed
