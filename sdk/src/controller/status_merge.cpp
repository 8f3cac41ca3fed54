#include "status_merge.hpp"

#include <algorithm>

#include "rootward/kube/detail/managed_fields.hpp"

namespace rootward::detail {
namespace {

// list.size() if there is none.
template <class Test>
std::size_t index_where(const Json& list, const Test& test) {
  return std::ranges::find_if(list.items(), test) - list.items().begin();
}

std::size_t index_of_type(const Json& conditions, const Json& type) {
  return index_where(conditions, [&](const Json& each) { return each["type"] == type; });
}

// Only the schema knows a list's keys. These are the usual ones, and doubt merely costs a read.
bool same_entry(const Json& one, const Json& other) {
  return one == other || (one.contains("name") && one["name"] == other["name"]) ||
         (!one.contains("name") && one.contains("type") && one["type"] == other["type"]);
}

// A key that an entry lacks is one that the schema fills in.
std::size_t index_of_key(const Json& list, const Json& key) {
  return index_where(list, [&](const Json& entry) {
    return std::ranges::all_of(key.members(), [&](const Json::Member& part) {
      return !entry.contains(part.key) || entry[part.key] == part.value;
    });
  });
}

// In a fieldsV1 tree, "f:" names a field, "k:" an entry by its keys, "v:" a value in a set, and "."
// the node itself.
bool is_leaf(const Json& fields) {
  return fields.size() == (fields.contains(".") ? 1U : 0U);
}

void restore(Json& target, const Json& live, const Json& fields);

Json extracted(const Json& live, const Json& fields) {
  if (is_leaf(fields)) return live;
  Json part = live.is_array() ? Json::array() : Json();
  restore(part, live, fields);
  return part;
}

void restore_entry(Json& list, const Json& live, const Json& key, const Json& fields) {
  const Json& entry = live[index_of_key(live, key)];
  if (entry.is_null()) return;
  const std::size_t index = index_of_key(list, key);
  if (index == list.size()) {
    Json part = extracted(entry, fields);
    for (const auto& [name, value] : key.members()) part.set(name, value);
    list.push_back(std::move(part));
  } else if (!(key.size() == 1 && key.contains("type"))) {  // a condition is replaced whole
    restore(list.edit(index), entry, fields);
  }
}

void restore(Json& target, const Json& live, const Json& fields) {
  for (const auto& [field, below] : fields.members()) {
    if (field.size() < 2) continue;  // such as "."
    const std::string_view name = std::string_view(field).substr(2);
    if (field.starts_with("f:") && target.is_object() && live.contains(name)) {
      if (target[name].is_null()) {
        target.set(name, extracted(live[name], below));
      } else {
        restore(target.edit(name), live[name], below);
      }
    } else if (field.starts_with("k:") && target.is_array()) {
      restore_entry(target, live, Json::parse(name), below);
    } else if (field.starts_with("v:") && target.is_array()) {
      const Json value = Json::parse(name);
      if (std::ranges::count(target.items(), value) == 0) target.push_back(value);
    }
  }
}

bool conditions_are_keyed(const Object& live) {
  return std::ranges::any_of(live["metadata"]["managedFields"].items(), [](const Json& entry) {
    return !is_leaf(entry["fieldsV1"]["f:status"]["f:conditions"]);
  });
}

}  // namespace

bool has_values(const Json& status, const Json& part) {
  if (!status.is_object() || !part.is_object()) return status == part;
  return std::ranges::all_of(part.members(), [&](const Json::Member& field) {
    const Json& stored = status[field.key];
    if (field.key != "conditions" || !field.value.is_array()) {
      return has_values(stored, field.value);
    }
    return std::ranges::all_of(field.value.items(), [&](const Json& condition) {
      return std::ranges::count(stored.items(), condition) > 0;
    });
  });
}

bool has_fields(const Json& next, const Json& status) {
  const auto has_member = [&](const Json::Member& field) {
    return !next[field.key].is_null() && has_fields(next[field.key], field.value);
  };
  const auto has_item = [&](const Json& item) {
    const Json& match = next[index_where(next, std::bind_front(same_entry, std::cref(item)))];
    return !match.is_null() && has_fields(match, item);
  };
  return std::ranges::all_of(status.members(), has_member) &&
         std::ranges::all_of(status.items(), has_item);
}

void put_condition(Json& status, const Json& condition) {
  Json& conditions = status.edit("conditions");
  const std::size_t index = index_of_type(conditions, condition["type"]);
  if (index < conditions.size()) {
    conditions.edit(index) = condition;
  } else {
    conditions.push_back(condition);
  }
}

void add_own_fields(Json& status, const Object& live, std::string_view manager) {
  if (const Json* ours = applied_entry(live, manager, "status")) {
    restore(status, live["status"], (*ours)["fieldsV1"]["f:status"]);
  }
}

// The live order stays, or two writers would reorder the list for ever.
void add_conditions(Json& status, const Object& live,
                    const std::function<bool(const std::string&)>& keep) {
  if (conditions_are_keyed(live)) return;
  const Json& given = status["conditions"];
  Json merged;
  bool added = false;
  for (const Json& condition : live["status"]["conditions"].items()) {
    const bool replaced = index_of_type(given, condition["type"]) < given.size();
    if (!replaced && !keep(condition["type"].string_or(""))) continue;
    added = added || !replaced;
    put_condition(merged, condition);
  }
  if (!added) return;
  for (const Json& condition : given.items()) put_condition(merged, condition);
  status.set("conditions", merged["conditions"]);
}

bool another_wrote_conditions(const Object& live, std::string_view manager) {
  return std::ranges::any_of(live["metadata"]["managedFields"].items(), [&](const Json& entry) {
    return entry["manager"] != manager && entry["fieldsV1"]["f:status"].contains("f:conditions");
  });
}

}  // namespace rootward::detail
