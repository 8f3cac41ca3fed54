// Carrying a struct's changes over to the Json that it was read from, so that all else stays.
#include <algorithm>

#include "shape.hpp"

namespace rootward::detail {
namespace {

using ListKeys = std::vector<std::string>;

std::size_t equal_members(const Json& one, const Json& other) {
  return std::ranges::count_if(
      one.members(), [&](const Json::Member& member) { return other[member.key] == member.value; });
}

// For each item of `after`, the index of the item of `before` that it came from. A struct carries
// no identity, so this goes by the list's keys, else by likeness.
std::vector<std::optional<std::size_t>> item_origins(const ListKeys& keys, const Json& before,
                                                     const Json& after) {
  std::vector<std::optional<std::size_t>> origins(after.size());
  std::vector<bool> taken(before.size());
  const auto pair_where = [&](const auto& match) {
    for (std::size_t to = 0; to < after.size(); ++to) {
      for (std::size_t from = 0; !origins[to] && from < before.size(); ++from) {
        if (taken[from] || !match(from, to)) continue;
        origins[to] = from;
        taken[from] = true;
      }
    }
  };
  pair_where([&](std::size_t from, std::size_t to) { return before[from] == after[to]; });
  if (!keys.empty()) {
    pair_where([&](std::size_t from, std::size_t to) {
      return std::ranges::all_of(keys,
                                 [&](auto& key) { return before[from][key] == after[to][key]; });
    });
    // Another key is another item, unless it is in the same place and nothing else differs.
    pair_where([&](std::size_t from, std::size_t to) {
      if (from != to) return false;
      Json renamed = before[from];
      for (const std::string& key : keys) renamed.set(key, after[to][key]);
      return renamed == after[to];
    });
    return origins;
  }
  std::size_t most = 0;
  for (const Json& item : after.items()) most = std::max(most, item.members().size());
  for (std::size_t alike = most; alike > 0; --alike) {
    pair_where([&](std::size_t from, std::size_t to) {
      return equal_members(before[from], after[to]) >= alike;
    });
  }
  if (before.size() == after.size()) pair_where([](std::size_t, std::size_t) { return true; });
  return origins;
}

Json changed_value(const Shape& type, const ListKeys& keys, const Json& stored, const Json& before,
                   const Json& after) {
  if (before == after) return stored;
  const Shape& shape = type.present();
  if (shape.sort == Sort::List && stored.is_array()) {
    Json list = Json::array();
    const auto origins = item_origins(keys, before, after);
    for (std::size_t i = 0; i < after.size(); ++i) {
      const std::optional<std::size_t> from = origins[i];
      list.push_back(from ? changed_value(shape.inner(), {}, stored[*from], before[*from], after[i])
                          : after[i]);
    }
    return list;
  }
  if (shape.sort == Sort::Map && stored.is_object()) {
    Json map;
    for (const auto& [key, item] : after.members()) {
      map.set(key, changed_value(shape.inner(), {}, stored[key], before[key], item));
    }
    return map;
  }
  if (shape.sort != Sort::Struct || !stored.is_object()) return after;
  Json object = stored;
  for (const ShapeField& field : shape.fields) {
    const std::string& name = field.name;
    if (before[name] == after[name]) continue;
    // A struct that has become blank may still hold unknown fields.
    if (after[name].is_null() && !(field.type().sort == Sort::Struct && stored[name].is_object())) {
      object.erase(name);
    } else {
      object.set(name, changed_value(field.type(), list_keys(field), stored[name], before[name],
                                     after[name]));
    }
  }
  return object;
}

void copy_unknown(const Shape& type, const ListKeys& keys, const Json& stored, Json& written) {
  const Shape& shape = type.present();
  if (shape.sort == Sort::List && written.is_array() && stored.is_array()) {
    const auto origins = item_origins(keys, stored, written);
    for (std::size_t i = 0; i < origins.size(); ++i) {
      if (origins[i]) copy_unknown(shape.inner(), {}, stored[*origins[i]], written.edit(i));
    }
  }
  if (!written.is_object()) return;
  for (const auto& [name, value] : stored.members()) {
    if (shape.sort == Sort::Map && written.contains(name)) {
      copy_unknown(shape.inner(), {}, value, written.edit(name));
    }
    if (shape.sort != Sort::Struct) continue;
    const ShapeField* field = shape.find(name);
    if (field == nullptr) {
      if (!written.contains(name)) written.set(name, value);
    } else if (written.contains(name)) {
      copy_unknown(field->type(), list_keys(*field), value, written.edit(name));
    } else if (field->type().sort == Sort::Struct) {
      Json unknown;
      copy_unknown(field->type(), {}, value, unknown);
      if (!unknown.empty()) written.set(name, std::move(unknown));
    }
  }
}

}  // namespace

Json with_changes(const Shape& shape, const Json& stored, const Json& before, const Json& after) {
  return changed_value(shape, {}, stored, before, after);
}

void add_unknown_fields(const Shape& shape, const Json& stored, Json& written) {
  copy_unknown(shape, {}, stored, written);
}

}  // namespace rootward::detail
