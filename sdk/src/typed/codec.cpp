// Making Shapes, and reading and writing values by them.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "shape.hpp"

namespace rootward::detail {
namespace {

// Unlike a cast, these suit both `long` and `long long`.
template <class T>
T load_number(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}
template <class T>
bool store_number(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
  return true;
}

template <class T>
bool store_parsed(void* to, const std::optional<T>& value) {
  if (value) *static_cast<T*>(to) = *value;
  return value.has_value();
}

std::optional<std::int64_t> whole_number(const Json& json) {
  if (json.is_int()) return json.as_int();
  const double number = json.number_or(0.5);
  if (number != std::trunc(number) || std::abs(number) > 0x1p53) return {};
  return static_cast<std::int64_t>(number);
}

Json bound_as_json(double bound) {
  const std::optional<std::int64_t> whole = whole_number(bound);
  return whole ? Json(*whole) : Json(bound);
}

std::string expectation(const Shape& shape) {
  switch (shape.sort) {
    case Sort::Bool:
      return "true or false";
    case Sort::Int32:
      return "a whole number that fits in 32 bits";
    case Sort::Int64:
      return "a whole number";
    case Sort::Number:
      return "a number";
    case Sort::String:
      return "a string";
    case Sort::Amount:
      return "a quantity such as 500m or 1Gi, below 8Ei";
    case Sort::Span:
      return "a duration such as 90s or 1h30m, of at most ten years";
    case Sort::DateTime:
      return "a time such as 2026-01-02T03:04:05Z";
    case Sort::IntOrText:
      return "a whole number or a string";
    case Sort::List:
      return "a list";
    case Sort::Enum: {
      std::vector<std::string> names;
      for (const auto& each : shape.enumerators) names.push_back(each.first);
      return "one of " + join(names, ", ");
    }
    default:
      return "an object";
  }
}

bool read_scalar(const Shape& shape, const Json& json, void* value) {
  const std::optional<std::int64_t> whole = whole_number(json);
  const std::string text = json.string_or("");
  switch (shape.sort) {
    case Sort::Bool:
      return json.is_bool() && store_number(value, json.as_bool());
    case Sort::Int32:
      return whole && std::in_range<std::int32_t>(*whole) &&
             store_number(value, static_cast<std::int32_t>(*whole));
    case Sort::Int64:
      return whole && store_number(value, *whole);
    case Sort::Number:
      return json.is_number() && store_number(value, json.as_number());
    case Sort::String:
      return json.is_string() && store_parsed<std::string>(value, text);
    case Sort::Embedded:
      return store_parsed<Json>(value, json);
    case Sort::Amount:
      return store_parsed(value, Quantity::parse(json.is_number() ? json.dump() : text));
    case Sort::Span:
      return store_parsed(value, parse_duration(text));
    case Sort::DateTime:
      return store_parsed(value, parse_time(text));
    case Sort::IntOrText:
      return (whole || json.is_string()) &&
             store_parsed<IntOrString>(value, whole ? IntOrString(*whole) : IntOrString(text));
    case Sort::Enum:
      for (const auto& [name, number] : shape.enumerators) {
        if (json != name) continue;
        shape.set_enum(value, number);
        return true;
      }
      return false;
    default:
      return false;
  }
}

// The value stays out of the message, which goes into an Event: it may be a password.
void misfit(const std::string& path, const std::string& problem, Fit fit) {
  if (fit == Fit::Loose) return;
  throw DoesNotFit(fmt::format("{} {}", path.empty() ? "the value" : path, problem), "");
}

void read_struct(const Shape& shape, const Json& json, void* value, const std::string& path,
                 Fit fit) {
  for (const ShapeField& field : shape.fields) {
    const std::string below = path.empty() ? field.name : path + "." + field.name;
    if (const Json& given = json[field.name]; !given.is_null()) {
      read_at(field.type(), given, static_cast<char*>(value) + field.offset, below, fit);
    } else if (field.required && fit == Fit::Strict) {
      misfit(below, "is required", fit);
    }
  }
}

Json write_struct(const Shape& shape, const void* value) {
  Json object;
  for (const ShapeField& field : shape.fields) {
    const Shape& type = field.type();
    Json written = write_value(type, static_cast<const char*>(value) + field.offset);
    if (written.is_null()) continue;
    // Left out, a blank would read back as the initializer.
    if (!field.required && is_blank(type, written) &&
        is_blank(type, write_value(type, field.initial))) {
      continue;
    }
    object.set(field.name, std::move(written));
  }
  return object;
}

Json write_items(const Shape& shape, const void* container) {
  struct State {
    const Shape& shape;
    Json out;
  } state{shape, shape.sort == Sort::List ? Json::array() : Json()};
  if (shape.sort == Sort::Optional) state.out = nullptr;
  const auto visit = [](void* opaque, std::string_view key, const void* item) {
    State& to = *static_cast<State*>(opaque);
    Json written = write_value(to.shape.inner(), item);
    if (to.shape.sort == Sort::List) {
      to.out.push_back(std::move(written));
    } else if (to.shape.sort == Sort::Map) {
      to.out.set(key, std::move(written));
    } else {
      to.out = std::move(written);
    }
  };
  shape.each(container, visit, &state);
  return std::move(state.out);
}

}  // namespace

template const Shape& shape_of<bool>();
template const Shape& shape_of<int>();
template const Shape& shape_of<std::int64_t>();
template const Shape& shape_of<std::string>();
template const Shape& shape_of<std::optional<bool>>();
template const Shape& shape_of<std::optional<int>>();
template const Shape& shape_of<std::optional<std::int64_t>>();
template const Shape& shape_of<std::optional<std::string>>();
template const Shape& shape_of<std::vector<std::string>>();
template const Shape& shape_of<Labels>();
template const Shape& shape_of<Condition>();
template const Shape& shape_of<std::vector<Condition>>();

const ShapeField* Shape::find(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &ShapeField::name);
  return found == fields.end() ? nullptr : &*found;
}

const Shape& make_shape(const ShapeAccess& access) {
  auto shape = std::make_unique<Shape>(Shape{access});
  if (access.describe != nullptr) access.describe(*shape);
  return *shape.release();
}

Json rule_entry(const CelRule& rule) {
  Json entry = {{"rule", rule.rule}};
  if (!rule.message.empty()) entry.set("message", rule.message);
  return entry;
}

void add_field(Shape& shape, std::string_view name, const void* initial, ShapeGetter type,
               const FieldOptions& options) {
  ShapeField field{
      .name = std::string(name),
      .offset = static_cast<const char*>(initial) - static_cast<const char*>(shape.initial),
      .initial = initial,
      .type = type,
      .required = options.required,
      .immutable = options.immutable,
      .keys = std::vector<std::string>(options.keys.begin(), options.keys.end()),
      .min_items = options.min_items,
      .max_items = options.max_items};
  if (!options.doc.empty()) field.keywords.set("description", options.doc);
  if (options.unique) field.keywords.set("x-kubernetes-list-type", "set");
  for (const CelRule& rule : options.rules) {
    field.keywords.edit("x-kubernetes-validations").push_back(rule_entry(rule));
  }
  Json& leaf = field.leaf_keywords;
  if (options.min) leaf.set("minimum", bound_as_json(*options.min));
  if (options.max) leaf.set("maximum", bound_as_json(*options.max));
  if (options.min_length) leaf.set("minLength", *options.min_length);
  if (options.max_length) leaf.set("maxLength", *options.max_length);
  if (!options.pattern.empty()) leaf.set("pattern", options.pattern);
  if (!options.format.empty()) leaf.set("format", options.format);
  for (const std::string_view value : options.one_of) leaf.edit("enum").push_back(value);
  shape.fields.push_back(std::move(field));
}

void add_rule(Shape& shape, const CelRule& rule) {
  shape.rules.push_back(rule_entry(rule));
}

void add_enumerator(Shape& shape, std::string_view name, std::int64_t number) {
  shape.enumerators.emplace_back(name, number);
}

std::vector<std::string> list_keys(const ShapeField& field) {
  const Shape& list = field.type().present();
  if (field.keys.empty() && list.sort == Sort::List && &list.inner() == &shape_of<Condition>()) {
    return {"type"};
  }
  return field.keys;
}

bool is_blank(const Shape& shape, const Json& written) {
  if (written.is_null()) return true;
  if (shape.sort == Sort::Optional) return false;
  if (shape.sort == Sort::String) return written == "";
  if (shape.sort == Sort::DateTime) return written == format_time(Time());
  return (written.is_array() || written.is_object()) && written.empty();
}

void read_at(const Shape& shape, const Json& json, void* value, const std::string& path, Fit fit) {
  if (shape.sort == Sort::Optional) {
    if (!json.is_null()) read_at(shape.inner(), json, shape.add(value, {}), path, fit);
  } else if (shape.sort == Sort::Struct && json.is_object()) {
    shape.reset(value);  // as the server does, fill gaps from this struct and not from its parent
    read_struct(shape, json, value, path, fit);
  } else if (shape.sort == Sort::List && json.is_array()) {
    shape.reset(value);
    for (std::size_t i = 0; i < json.size(); ++i) {
      read_at(shape.inner(), json[i], shape.add(value, {}), fmt::format("{}[{}]", path, i), fit);
    }
  } else if (shape.sort == Sort::Map && json.is_object()) {
    shape.reset(value);
    for (const auto& [key, item] : json.members()) {
      read_at(shape.inner(), item, shape.add(value, key),
              fmt::format("{}[{}]", path, in_quotes(key)), fit);
    }
  } else if (!read_scalar(shape, json, value)) {
    misfit(path, "must be " + expectation(shape), fit);
  }
}

void read_value(const Shape& shape, const Json& json, void* value) {
  read_at(shape, json, value, "", Fit::Strict);
}

Json write_value(const Shape& shape, const void* value) {
  switch (shape.sort) {
    case Sort::Bool:
      return load_number<bool>(value);
    case Sort::Int32:
      return load_number<std::int32_t>(value);
    case Sort::Int64:
      return load_number<std::int64_t>(value);
    case Sort::Number:
      return load_number<double>(value);
    case Sort::String:
      return *static_cast<const std::string*>(value);
    case Sort::Embedded:
      return *static_cast<const Json*>(value);
    case Sort::Amount:
      return static_cast<const Quantity*>(value)->text();
    case Sort::Span:
      return format_duration(*static_cast<const Duration*>(value));
    case Sort::DateTime:
      return format_time(*static_cast<const Time*>(value));
    case Sort::IntOrText:
      return *static_cast<const IntOrString*>(value);
    case Sort::Struct:
      return write_struct(shape, value);
    case Sort::Enum:
      for (const auto& [name, number] : shape.enumerators) {
        if (number == shape.get_enum(value)) return name;
      }
      throw bad_input("the value {} of an enum is not {}. Add it to enum_values",
                      shape.get_enum(value), expectation(shape));
    default:
      return write_items(shape, value);
  }
}

}  // namespace rootward::detail
