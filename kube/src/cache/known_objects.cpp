#include "known_objects.hpp"

#include <fmt/core.h>
#include <utility>

#include "rootward/kube/detail/raw_json.hpp"

namespace rootward::detail {

std::optional<std::string> KnownObjects::put(const Item& item) {
  const Key key = item.key();
  const std::string_view metadata = raw_member(item.bytes(), "metadata");
  const std::string uid = string_member(metadata, "uid");

  Json identity = {{"name", key.name}, {"uid", uid}, {"resourceVersion", item.resource_version()}};
  if (!key.ns.empty()) identity.set("namespace", key.ns);
  for (const char* field : {"labels", "ownerReferences"}) {
    const std::string_view text = raw_member(metadata, field);
    if (!text.empty()) identity.set(field, Json::parse(text));
  }
  Known before = std::exchange(
      known_[key], {uid, fmt::format(R"({{"metadata":{}}})", identity.dump()), relist_.mark()});
  if (before.text.empty() || before.uid == uid) return {};
  return std::move(before.text);
}

std::vector<std::string> KnownObjects::finish_list() {
  std::vector<std::string> gone;
  for (const Key& key : relist_.missing(known_)) gone.push_back(known_.extract(key).mapped().text);
  return gone;
}

}  // namespace rootward::detail
