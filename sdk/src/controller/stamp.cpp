#include "stamp.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <map>

#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

// SplitMix64's finalizer.
std::uint64_t mixed(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111eb;
  return value ^ (value >> 31U);
}

// A change of a Deployment's annotations is a new generation, and is copied to its ReplicaSets.
// Labels would not do for all kinds: a Job's have a default, and a Service's become series' labels.
const char* stamp_place(const Object& object) {
  const bool deployment = object["kind"] == "Deployment" && object["apiVersion"] == "apps/v1";
  return deployment ? "labels" : "annotations";
}

Lost if_absent(const Json& value) {
  if (!value.is_null() && !value.is_array() && !value.is_object()) return Lost::Values;
  const auto has_value = [](const Json::Member& one) {
    return if_absent(one.value) == Lost::Values;
  };
  return !value.items().empty() || std::ranges::any_of(value.members(), has_value)
             ? Lost::Values
             : Lost::EmptyValues;
}

// `step` is a member of a fieldsV1 tree, such as `k:{"name":"web"}`. The schema fills in a part of
// the key that an item lacks.
auto has_key(std::string_view step) {
  return [key = Json::parse(step.substr(2))](const Json& item) {
    return std::ranges::all_of(key.members(), [&item](const Json::Member& part) {
      if (item.contains(part.key)) return item[part.key] == part.value;
      return part.key != "protocol" || part.value == "TCP";
    });
  };
}

Lost lost_below(const Json& value, const Json& fields);

// Entries only ever leave the tree, so its size tells whether each item is still there.
Lost lost_items(const Json& list, const Json& fields) {
  if (fields.size() - (fields.contains(".") ? 1 : 0) != list.size()) return Lost::Values;
  Lost lost = Lost::Nothing;
  for (const auto& [step, below] : fields.members()) {
    if (!step.starts_with("k:") || below.empty()) continue;
    const auto is_the_item = has_key(step);
    for (const Json& item : list.items()) {
      if (is_the_item(item)) lost = std::max(lost, lost_below(item, below));
    }
  }
  return lost;
}

Lost lost_member(const Json::Member& member, const Json& fields) {
  const Json& below = fields["f:" + member.key];
  return below.is_null() ? if_absent(member.value) : lost_below(member.value, below);
}

Lost lost_below(const Json& value, const Json& fields) {
  if (fields.empty()) return Lost::Nothing;  // it is owned as a whole
  if (value.is_array()) return lost_items(value, fields);
  Lost lost = Lost::Nothing;
  for (const Json::Member& member : value.members()) {
    lost = std::max(lost, lost_member(member, fields));
  }
  return lost;
}

}  // namespace

std::uint64_t digest_of(const Json& json) {
  if (json.is_string()) return mixed(stable_hash(json.as_string()) + 1);
  if (!json.is_array() && !json.is_object()) return mixed(stable_hash(json.dump()) + 2);
  std::uint64_t digest = json.is_array() ? 3 : 4;
  for (const Json& item : json.items()) digest = mixed(digest) + digest_of(item);
  for (const auto& [key, value] : json.members()) {
    digest += mixed(stable_hash(key) + digest_of(value));
  }
  return mixed(digest);
}

std::string stamp_name(std::string_view field_manager) {
  return fmt::format("{}{}", kStampPrefix, hex(stable_hash(field_manager)).substr(8));
}

std::optional<Stamp> stamp_on(const Object& child, std::string_view name) {
  const std::string text = child["metadata"][stamp_place(child)][name].string_or("");
  const std::vector<std::string_view> parts = split(text, '-');
  if (parts.size() != 2) return {};
  const auto digest = parse_number<std::uint64_t>(parts[0], 16);
  const auto generation = parse_number<std::int64_t>(parts[1]);
  if (!digest || !generation) return {};
  return Stamp{*digest, *generation};
}

void put_stamp(Object& manifest, std::string_view name, const Stamp& stamp) {
  manifest.set({"metadata", stamp_place(manifest), name},
               fmt::format("{}-{}", hex(stamp.digest), stamp.generation));
}

void remove_stamp(Object& manifest, std::string_view name) {
  manifest.erase({"metadata", stamp_place(manifest), name});
}

bool takes_stamp(const Kind& kind) {
  return !kind.group().empty() || kind.name() != "Secret";
}

bool is_safe_to_stamp(const Kind& kind) {
  const std::string_view group = kind.group();
  if (group.empty()) return kind.name() != "ConfigMap";
  return !contains(group, ".") || group == "networking.k8s.io" ||
         group == "rbac.authorization.k8s.io";
}

bool hides_new_order(const Kind& kind) {
  return kind.group().empty() && (kind.name() == "Service" || kind.name() == "ServiceAccount");
}

std::uint64_t order_of(const Json& object, const Json& fields) {
  std::uint64_t digest = 0;
  std::map<std::ptrdiff_t, std::string_view> steps;  // by the item's place in this list
  for (const auto& [step, below] : fields.members()) {
    if (step.starts_with("f:") && step != "f:metadata" && !below.empty()) {
      digest += order_of(object[std::string_view(step).substr(2)], below);
    } else if (step.starts_with("k:") && fields.size() > 1) {
      const auto& items = object.items();
      steps[std::ranges::find_if(items, has_key(step)) - items.begin()] = step;
    }
  }
  for (const auto& [place, step] : steps) digest = mixed(digest + stable_hash(step));
  return digest;
}

Lost lost_fields(const Json& manifest, const Json& fields) {
  Lost lost = Lost::Nothing;
  // The server records no owner for the fields that are passed over here.
  for (const Json::Member& member : manifest.members()) {
    if (member.key == "apiVersion" || member.key == "kind" || member.key == "metadata") continue;
    if (member.key == "status" && !fields.contains("f:status")) continue;
    lost = std::max(lost, lost_member(member, fields));
  }
  for (const Json::Member& member : manifest["metadata"].members()) {
    const std::string& key = member.key;
    if (key == "name" || key == "namespace" || key == "creationTimestamp" || key == "generation") {
      continue;
    }
    lost = std::max(lost, lost_member(member, fields["f:metadata"]));
  }
  return lost;
}

}  // namespace rootward::detail
