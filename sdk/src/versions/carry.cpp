#include "carry.hpp"

#include <algorithm>

#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

Json record_of(const Shape* type, const std::vector<std::string>& keys, const Json& original,
               const Json& returned);

Json leaf_record(const Json& original, const Json& returned) {
  Json leaf;
  if (!returned.is_null()) leaf.set("was", returned);
  if (!original.is_null()) leaf.set("is", original);
  return leaf;
}

// What finds an item again after others have been added, removed or moved.
std::string item_identity(const Json& keys, const Json& item) {
  if (keys.empty()) return hex(stable_hash(item.dump()));
  Json values = Json::array();
  for (const Json& key : keys.items()) values.push_back(item[key.string_or("")]);
  return values.dump();
}

Json members_record(const Shape* shape, const Json& original, const Json& returned) {
  Json fields;
  const auto compare = [&](const std::string& name) {
    const ShapeField* field = shape != nullptr ? shape->find(name) : nullptr;
    const Shape* inner = shape != nullptr && shape->sort == Sort::Map ? &shape->inner() : nullptr;
    Json below = field != nullptr
                     ? record_of(&field->type(), list_keys(*field), original[name], returned[name])
                     : record_of(inner, {}, original[name], returned[name]);
    if (!below.is_null()) fields.set(name, std::move(below));
  };
  for (const auto& member : original.members()) compare(member.key);
  for (const auto& member : returned.members()) {
    if (!original.contains(member.key)) compare(member.key);
  }
  if (fields.empty()) return nullptr;
  return {{"fields", std::move(fields)}};
}

// Null unless the returned items are some of the original ones, in order.
Json items_record(const Shape* item, const std::vector<std::string>& names, const Json& original,
                  const Json& returned) {
  Json keys = Json::array();
  for (const std::string& name : names) keys.push_back(name);
  Json record = {{"keys", keys}, {"size", returned.size()}, {"items", Json::array()}};
  std::size_t next = 0;
  for (std::size_t at = 0; at < original.size(); ++at) {
    const Json& mine = original[at];
    const Json& theirs = returned[next];
    if (next == returned.size() ||
        (!keys.empty() && item_identity(keys, mine) != item_identity(keys, theirs))) {
      record.edit("extra").push_back({{"at", at}, {"is", mine}});
      continue;
    }
    if (Json below = record_of(item, {}, mine, theirs); !below.is_null()) {
      record.edit("items").push_back(
          {{"at", next}, {"id", item_identity(keys, theirs)}, {"record", std::move(below)}});
    }
    ++next;
  }
  return next == returned.size() ? record : Json(nullptr);
}

Json record_of(const Shape* type, const std::vector<std::string>& keys, const Json& original,
               const Json& returned) {
  if (original == returned) return nullptr;
  const Shape* shape = type != nullptr ? &type->present() : nullptr;
  const bool absent = returned.is_null();
  Json record = nullptr;
  if (original.is_object() && (absent || returned.is_object())) {
    record = members_record(shape, original, returned);
    if (record.is_null() && !absent) return nullptr;  // only a null differs
  } else if (original.is_array() && !original.empty() && (absent || returned.is_array())) {
    const bool typed = shape != nullptr && shape->sort == Sort::List;
    record = items_record(typed ? &shape->inner() : nullptr, keys, original, returned);
  }
  if (record.is_null()) return leaf_record(original, returned);
  // A struct that is not optional is absent when it is blank, and not because it was removed.
  if (absent || (type != nullptr && type->sort == Sort::Struct)) record.set("create", true);
  return record;
}

Json with_items(const Json& record, const Json& list) {
  const Json& keys = record["keys"];
  std::vector<Json> items = list.items();
  std::multimap<std::string, std::size_t> unclaimed;
  for (std::size_t i = 0; i < items.size(); ++i) unclaimed.emplace(item_identity(keys, list[i]), i);
  const auto place = [](const Json& entry) {
    return static_cast<std::size_t>(entry["at"].int_or(0));
  };
  std::vector<bool> restored(items.size());
  const auto restore = [&](const Json& entry, std::size_t at) {
    items[at] = with_record(entry["record"], items[at]);
    restored[at] = true;
  };
  std::vector<const Json*> edited;
  for (const Json& entry : record["items"].items()) {
    auto [match, end] = unclaimed.equal_range(entry["id"].string_or(""));
    if (match == end) {
      edited.push_back(&entry);
      continue;
    }
    const auto same =
        std::find_if(match, end, [&](auto& one) { return one.second == place(entry); });
    if (same != end) match = same;
    restore(entry, match->second);
    unclaimed.erase(match);
  }
  // Without keys, an item that has been edited is known only by its place.
  if (keys.empty() && record["size"] == Json(items.size())) {
    for (const Json* entry : edited) {
      const std::size_t at = place(*entry);
      if (at < items.size() && !restored[at]) restore(*entry, at);
    }
  }
  for (const Json& entry : record["extra"].items()) {
    const std::string identity = item_identity(keys, entry["is"]);
    const auto same_key = [&](const Json& item) { return item_identity(keys, item) == identity; };
    if (!keys.empty() && std::ranges::any_of(list.items(), same_key)) continue;
    const auto at = static_cast<std::ptrdiff_t>(std::min(place(entry), items.size()));
    items.insert(items.begin() + at, entry["is"]);
  }
  Json result = Json::array();
  for (Json& item : items) result.push_back(std::move(item));
  return result;
}

}  // namespace

Json loss_record(const Shape* shape, const Json& original, const Json& returned) {
  return record_of(shape, {}, original, returned);
}

Json with_record(const Json& record, Json value) {
  const bool create = value.is_null() && record["create"] == true;
  if (record.contains("items")) {
    return value.is_array() || create ? with_items(record, value) : value;
  }
  if (!record.contains("fields")) return value == record["was"] ? record["is"] : value;
  if (!value.is_object() && !create) return value;
  if (create) value = Json();
  for (const auto& [name, below] : record["fields"].members()) {
    if (Json member = with_record(below, value[name]); member.is_null()) {
      value.erase(name);
    } else {
      value.set(name, std::move(member));
    }
  }
  return value;
}

std::vector<LostField> lost_fields(const Json& record, const std::string& path) {
  if (record.is_null()) return {};
  if (!record.contains("fields") && !record.contains("items")) {
    return {{path, record["is"], record["was"]}};
  }
  std::vector<LostField> all;
  const auto add = [&](const Json& below, const std::string& at) {
    for (LostField& field : lost_fields(below, at)) all.push_back(std::move(field));
  };
  for (const auto& [name, below] : record["fields"].members()) {
    add(below, path.empty() ? name : path + "." + name);
  }
  for (const Json& entry : record["items"].items()) add(entry["record"], path + "[]");
  for (const Json& entry : record["extra"].items()) add(entry, path + "[]");
  return all;
}

}  // namespace rootward::detail
