// Converts values to and from Json by their Shape.
#include <string>
#include <utility>

#include "layout.hpp"

namespace rootward::k8s::detail {
namespace {

// Returns whether any is set. Most are not, and each is looked at once.
bool write_members(Json& out, const void* value, const Shape& shape) {
  bool any = false;
  for_each_member(shape, [&](const Member& member) {
    const void* field = part(value, member);
    const bool nested = member.shape->form == Form::Struct;
    if (!nested && !static_cast<const Slot*>(field)->has_value()) return;
    Json json = write(field, *member.shape);
    if (nested && json.is_null()) return;
    any = true;
    if (member.name != nullptr) {
      out.set(member.name, std::move(json));
    } else if (json.is_object() || json.is_null()) {
      for (const auto& [key, extra] : json.members()) out.set(key, extra);
    } else {
      throw Error(ErrorCode::BadInput, R"(`extra` must be an object, as in {{"newField", 1}})");
    }
  });
  return any;
}

// What `json` should have been, or null if it fits.
const char* mismatch(Form form, const Json& json) {
  switch (form) {
    case Form::Bool:
      return json.is_bool() ? nullptr : "true or false";
    case Form::Int:
      return json.is_int() ? nullptr : "an integer";
    case Form::Number:
      return json.is_number() ? nullptr : "a number";
    case Form::String:
      return json.is_string() ? nullptr : "a string";
    case Form::IntOrString:
      return json.is_int() || json.is_string() ? nullptr : "an integer or a string";
    case Form::Quantity:
      return json.is_number() || json.is_string() ? nullptr : "a quantity";
    case Form::List:
      return json.is_array() ? nullptr : "a list";
    case Form::Map:
    case Form::Struct:
      return json.is_object() ? nullptr : "an object";
    case Form::Any:
      break;
  }
  return nullptr;
}

void read_at(void* value, const Shape& shape, const Json& json, const std::string& path);

void read_members(void* value, const Shape& shape, const Json& json, const std::string& path) {
  *static_cast<Presence*>(value) = Presence();
  Json extra = {};
  const Member* last = shape.members;
  while (last->name != nullptr) ++last;
  for (const auto& [key, field] : json.members()) {
    const Member* member = shape.members;
    while (member != last && key != member->name) ++member;
    if (member == last) {
      extra.set(key, field);
    } else if (!field.is_null()) {
      read_at(part(value, *member), *member->shape, field, path + "." + key);
    }
  }
  if (!extra.empty()) *static_cast<Slot*>(part(value, *last)) = Slot(extra);
}

void read_at(void* value, const Shape& shape, const Json& json, const std::string& path) {
  if (json.is_null() && shape.form != Form::Any) return;
  // The value is left out of the message, since it may be a secret.
  if (const char* wanted = mismatch(shape.form, json)) {
    throw Error(ErrorCode::BadInput, path + " must be " + wanted);
  }
  if (shape.form == Form::Struct) return read_members(value, shape, json, path);
  Slot& slot = *static_cast<Slot*>(value);
  if (shape.item == nullptr) {
    slot = Slot(json);
    return;
  }
  slot = Slot(*shape.item, nullptr, 0);
  for (const Json& item : json.items()) {
    const std::string item_path = path + "[" + std::to_string(slot.size()) + "]";
    read_at(slot.append(*shape.item, nullptr), *shape.item, item, item_path);
  }
  for (const auto& [key, item] : json.members()) {
    const std::string item_path = path + "[" + Json(key).dump() + "]";
    read_at(slot.append(*shape.item, nullptr, key), *shape.item, item, item_path);
  }
}

}  // namespace

bool is_set(const void* value, const Shape& shape) {
  if (shape.form != Form::Struct) return static_cast<const Slot*>(value)->has_value();
  bool set = static_cast<const Presence*>(value)->written();
  for_each_member(shape, [&](const Member& m) { set = set || is_set(part(value, m), *m.shape); });
  return set;
}

Json write(const void* value, const Shape& shape) {
  if (shape.form == Form::Struct) {
    Json out;
    const bool any = write_members(out, value, shape);
    if (!any && !static_cast<const Presence*>(value)->written()) return nullptr;
    return out;
  }
  const Slot& slot = *static_cast<const Slot*>(value);
  if (shape.item == nullptr || !slot.has_value()) return slot.json();
  Json out = shape.form == Form::List ? Json::array() : Json();
  for (std::size_t i = 0; i < slot.size(); ++i) {
    if (!is_set(slot.at(i), *shape.item)) continue;
    Json item = write(slot.at(i), *shape.item);
    if (shape.form == Form::List) {
      out.push_back(std::move(item));
    } else {
      out.set(slot.key_at(i), std::move(item));
    }
  }
  return out;
}

Json write_object(const void* value, const Shape& shape, const Kind& kind) {
  Json out = {{"apiVersion", kind.api_version()}, {"kind", kind.name()}};
  write_members(out, value, shape);
  return out;
}

void read(void* value, const Shape& shape, const Json& json) {
  if (!json.is_null()) read_at(value, shape, json, "k8s::raw(...)");
}

void read_object(void* value, const Shape& shape, const Kind& kind, const Json& json) {
  const Kind actual(json["apiVersion"].string_or(kind.api_version()),
                    json["kind"].string_or(kind.name()));
  if (!json.is_object() || actual != kind) {
    const std::string given = json.is_object()
                                  ? Json(actual.api_version() + " " + actual.name()).dump()
                                  : "a value that is not an object";
    throw Error(ErrorCode::BadInput,
                "cannot read " + given + " as " + kind.api_version() + " " + kind.name());
  }
  Json fields = json;
  fields.erase("apiVersion");
  fields.erase("kind");
  read_at(value, shape, fields, kind.name());
}

}  // namespace rootward::k8s::detail
