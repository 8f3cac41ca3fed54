#include "cached_form.hpp"

#include <algorithm>

#include "rootward/kube/detail/raw_json.hpp"

namespace rootward::detail {
namespace {

bool is_in_form(std::string_view member, Form form) {
  return form == Form::Whole || member == "apiVersion" || member == "kind" || member == "metadata";
}

Json applied_entries(std::string_view managed_fields) {
  Json entries = Json::array();
  for (const std::string_view entry : raw_items(managed_fields)) {
    const auto members = raw_members(entry);
    const auto has = [&members](std::string_view name, std::string_view value = {}) {
      return std::ranges::any_of(members, [&](const RawMember& one) {
        return one.key == name && (value.empty() || one.value == value);
      });
    };
    if (!has("operation", R"("Apply")") || has("subresource")) continue;
    Json kept = {{"operation", "Apply"}};
    for (const auto& [name, value] : members) {
      if (name == "manager" || name == "time") kept.set(name, raw_string(value));
      if (name == "fieldsV1") kept.set(name, value);
    }
    entries.push_back(std::move(kept));
  }
  return entries;
}

void append_key(std::string& text, std::string_view key) {
  if (!text.ends_with('{')) text += ',';
  append_json_string(text, key);
  text += ':';
}

}  // namespace

Object object_to_cache(const Item& item) {
  const std::string_view bytes = item.bytes();
  const std::string_view managed = raw_metadata(bytes, "managedFields");
  if (managed.empty()) return item.object();
  std::string rest(bytes.data(), managed.data());
  rest.append("[]").append(managed.data() + managed.size(), bytes.data() + bytes.size());
  Object object = Item(item.kind(), rest).object();
  object.set({"metadata", "managedFields"}, applied_entries(managed));
  return object;
}

std::string fields_text(const Json& entry) {
  const Json& fields = entry["fieldsV1"];
  return fields.is_string() ? fields.as_string() : fields.dump();
}

Object in_form(const Object& object, Form form) {
  Object part;
  for (const auto& [name, value] : object.members()) {
    if (name == "metadata") {
      for (const auto& [field, content] : value.members()) {
        if (field != "managedFields") part.edit(name).set(field, content);
      }
    } else if (is_in_form(name, form)) {
      part.set(name, value);
    }
  }
  return part;
}

std::string text_in_form(const Object& object, Form form) {
  std::string text = "{";
  for (const auto& [name, value] : object.members()) {
    if (!is_in_form(name, form)) continue;
    append_key(text, name);
    if (name != "metadata") {
      append_json(text, value);
      continue;
    }
    text += '{';
    for (const auto& [field, content] : value.members()) {
      if (field == "managedFields") continue;
      append_key(text, field);
      append_json(text, content);
    }
    text += '}';
  }
  text += '}';
  text.shrink_to_fit();
  return text;
}

FieldSets::Text FieldSets::share(std::string text, std::string_view owner_uid) {
  constexpr std::size_t kMostRemembered = 32;
  const std::string key = R"(k:{\"uid\":\")";
  if (const std::size_t at = text.find(key + std::string(owner_uid)); at != std::string::npos) {
    text.erase(at + key.size(), owner_uid.size());
  }
  const std::lock_guard lock(mutex_);
  for (const Known& known : latest_) {
    if (*known.text == text) return known.text;
  }
  if (latest_.size() == kMostRemembered) latest_.pop_back();
  return latest_.emplace_front(Known{std::make_shared<const std::string>(std::move(text))}).text;
}

std::shared_ptr<const Json> FieldSets::parsed(const Text& text) {
  const auto parse = [&text] { return std::make_shared<const Json>(Json::parse(*text)); };
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(latest_, text, &Known::text);
  if (known == latest_.end()) return parse();
  if (!known->tree) known->tree = parse();
  return known->tree;
}

}  // namespace rootward::detail
