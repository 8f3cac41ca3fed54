// The structural schema of a Shape.
#include <algorithm>
#include <limits>
#include <set>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "shape.hpp"

namespace rootward::detail {
namespace {

constexpr const char* kValidations = "x-kubernetes-validations";
constexpr int kDeepestSchema = 64;

// Where in the object a schema is.
struct SchemaPlace {
  std::string path{};
  int depth = 0;
  bool defaults = true;
  bool repeated = false;   // in a list or a map
  bool unbounded = false;  // in one that has no max_items
  bool unkeyed = false;    // in a list that has no keys
};

using FieldPath = std::vector<std::string>;

// How CEL spells a field's name.
std::string cel_name(std::string_view name) {
  static const std::set<std::string_view> kReserved{
      "true",     "false",   "null",      "in",       "as",  "break",  "const",
      "continue", "else",    "for",       "function", "if",  "import", "let",
      "loop",     "package", "namespace", "return",   "var", "void",   "while"};
  if (kReserved.contains(name)) return fmt::format("__{}__", name);
  std::string out;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name.substr(i).starts_with("__")) {
      out += "__underscores__";
      ++i;
    } else if (const char letter = name[i]; letter == '.' || letter == '-' || letter == '/') {
      out += letter == '.' ? "__dot__" : letter == '-' ? "__dash__" : "__slash__";
    } else {
      out += letter;
    }
  }
  return out;
}

// The immutable fields that come and go with this one, as paths that start with its name.
std::vector<FieldPath> immutable_paths(const ShapeField& field) {
  if (field.immutable) return {FieldPath{field.name}};
  std::vector<FieldPath> paths;
  for (const ShapeField& child : field.type().present().fields) {
    for (FieldPath& path : immutable_paths(child)) {
      path.insert(path.begin(), field.name);
      paths.push_back(std::move(path));
    }
  }
  return paths;
}

// The server runs `self == oldSelf` only if both exist.
Json presence_rule(const FieldPath& path) {
  const auto present = [&](std::string prefix) {
    std::vector<std::string> tests;
    for (const std::string& name : path) {
      tests.push_back(fmt::format("has({})", prefix += "." + cel_name(name)));
    }
    return "(" + join(tests, " && ") + ")";
  };
  return rule_entry({present("self") + " == " + present("oldSelf"),
                     join(path, ".") + " cannot be added or removed"});
}

Json schema_for(const Shape& type, const Json& leaf_keywords, SchemaPlace place);

void add_list_keys(Json& schema, const std::vector<std::string>& keys, const std::string& path) {
  schema.set("x-kubernetes-list-type", "map");
  Json& item = schema.edit("items");
  for (const std::string& key : keys) {
    if (!item["properties"].contains(key)) {
      throw bad_input("{} has the key {}, but its items have no such field", path, in_quotes(key));
    }
    schema.edit("x-kubernetes-list-map-keys").push_back(key);
    if (!item["properties"][key].contains("default") &&
        std::ranges::count(item["required"].items(), Json(key)) == 0) {
      item.edit("required").push_back(key);
    }
  }
}

void make_immutable(Json& schema, const SchemaPlace& place) {
  const auto require = [&](bool holds, const char* need) {
    if (!holds) throw bad_input("{} is immutable, so {}", place.path, need);
  };
  require(!place.unkeyed, "each list around it needs keys, to tell which item is which");
  require(!place.unbounded, "each list or map around it needs max_items, to bound CEL's cost");
  require(!place.repeated || schema["type"] != "string" || schema.contains("maxLength") ||
              schema.contains("enum") || schema["format"] == "date-time",
          "in a list or a map it needs max_length, to bound CEL's cost");
  schema.edit(kValidations).push_back(rule_entry({"self == oldSelf", "is immutable"}));
}

Json field_schema(const ShapeField& field, const SchemaPlace& place) {
  const Sort sort = field.type().present().sort;
  const std::vector<std::string> keys = list_keys(field);
  SchemaPlace inside = place;
  inside.repeated |= sort == Sort::List || sort == Sort::Map;
  inside.unbounded |= (sort == Sort::List || sort == Sort::Map) && !field.max_items;
  inside.unkeyed |= sort == Sort::List && keys.empty();
  Json schema = schema_for(field.type(), field.leaf_keywords, inside);
  for (const auto& [keyword, value] : field.keywords.members()) {
    if (keyword != kValidations) schema.set(keyword, value);
  }
  for (const Json& rule : field.keywords[kValidations].items()) {
    schema.edit(kValidations).push_back(rule);
  }
  if (field.min_items)
    schema.set(sort == Sort::Map ? "minProperties" : "minItems", *field.min_items);
  if (field.max_items)
    schema.set(sort == Sort::Map ? "maxProperties" : "maxItems", *field.max_items);
  if (!keys.empty()) add_list_keys(schema, keys, place.path);
  if (field.immutable) make_immutable(schema, place);
  return schema;
}

void add_property(Json& parent, const ShapeField& field, SchemaPlace place) {
  place.path += (place.path.empty() ? "" : ".") + field.name;
  Json schema = field_schema(field, place);
  const Shape& type = field.type();
  const Json initial = write_value(type, field.initial);
  // A struct that is always there needs what its members need, unless its initializer gives that.
  const bool required =
      field.required || (place.defaults && type.sort == Sort::Struct &&
                         schema.contains("required") && initial == write_value(type, type.initial));
  if (required) {
    parent.edit("required").push_back(field.name);
  } else if (place.defaults && !is_blank(type, initial)) {
    // A struct gets a default too, or the server would not default the members of an absent one.
    // It is spelt out because the server tests rules on it without defaulting it first.
    if (initial.is_number() && (initial.as_number() < schema["minimum"].number_or(-1e300) ||
                                initial.as_number() > schema["maximum"].number_or(1e300))) {
      throw bad_input(
          "the default of {} is {}, which is outside its limits. Give it another initializer, or "
          "make it required or a std::optional",
          place.path, initial.dump());
    }
    schema.set("default", initial);
  }
  if (!required && !schema.contains("default")) {
    for (const FieldPath& path : immutable_paths(field)) {
      parent.edit(kValidations).push_back(presence_rule(path));
    }
  }
  parent.set({"properties", field.name}, std::move(schema));
}

// Bounds the digits before each suffix, so that whatever matches is below 8Ei. CEL's quantity()
// would say it better, but its estimated cost rules it out in a list.
std::string quantity_pattern() {
  std::vector<std::string> forms{R"([0-6](\.[0-9]*)?Ei?)", "7Ei?"};
  for (const auto& [digits, suffix] : {std::pair(3, R"((Pi?|[eE]\+?1[0-5]))"),
                                       {6, "Ti?"},
                                       {9, R"((Gi?|[eE]\+?[0-9]))"},
                                       {12, "Mi?"},
                                       {15, "(k|Ki)"},
                                       {18, "([eE]-[0-9]{1,2})?"},
                                       {21, "[num]"}}) {
    forms.push_back(fmt::format(R"([0-9]{{1,{}}}(\.[0-9]*)?{})", digits, suffix));
  }
  forms.emplace_back(R"(\.[0-9]+([KMGTPE]i|[numkMGTPE]|[eE](\+?[0-9]|-[0-9]{1,2}))?)");
  return "^[+-]?(" + join(forms, "|") + ")$";
}

// A schema admits only what its type can read. One stored object that cannot be converted would
// fail every list and watch of the kind.
Json scalar_schema(const Shape& shape) {
  switch (shape.sort) {
    case Sort::Bool:
      return {{"type", "boolean"}};
    case Sort::Int32:
      return {{"type", "integer"},
              {"format", "int32"},  // which the server does not enforce
              {"minimum", std::numeric_limits<std::int32_t>::min()},
              {"maximum", std::numeric_limits<std::int32_t>::max()}};
    case Sort::Int64:
      return {{"type", "integer"}, {"format", "int64"}};
    case Sort::Number:
      return {{"type", "number"}};
    case Sort::Embedded:
      return {{"x-kubernetes-preserve-unknown-fields", true}};
    case Sort::DateTime:
      return {{"type", "string"}, {"format", "date-time"}};
    case Sort::IntOrText:
      return {{"x-kubernetes-int-or-string", true}};
    case Sort::Amount:
      return {
          {"x-kubernetes-int-or-string", true}, {"maxLength", 64}, {"pattern", quantity_pattern()}};
    case Sort::Span:
      return {{"type", "string"},
              {"maxLength", 64},
              {"pattern", R"(^(0|([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+)$)"},
              {kValidations, Json::array({rule_entry({"duration(self) <= duration('87658h')",
                                                      "must be at most ten years"})})}};
    default:
      break;
  }
  Json schema = {{"type", "string"}};
  for (const auto& each : shape.enumerators) schema.edit("enum").push_back(each.first);
  return schema;
}

Json schema_for(const Shape& type, const Json& leaf_keywords, SchemaPlace place) {
  if (++place.depth > kDeepestSchema) {
    throw bad_input("a schema cannot hold a struct that contains itself. Use Json in {}",
                    in_quotes(place.path));
  }
  const Shape& shape = type.present();
  if (shape.sort == Sort::List) {
    return {{"type", "array"}, {"items", schema_for(shape.inner(), leaf_keywords, place)}};
  }
  if (shape.sort == Sort::Map) {
    return {{"type", "object"},
            {"additionalProperties", schema_for(shape.inner(), leaf_keywords, place)}};
  }
  if (shape.sort != Sort::Struct) {
    Json schema = scalar_schema(shape);
    for (const auto& [keyword, value] : leaf_keywords.members()) schema.set(keyword, value);
    return schema;
  }
  Json schema = {{"type", "object"}};
  if (!shape.rules.empty()) schema.set(kValidations, shape.rules);
  for (const ShapeField& field : shape.fields) add_property(schema, field, place);
  return schema;
}

}  // namespace

Json object_schema(ShapeGetter spec, ShapeGetter status) {
  Json schema = {{"type", "object"}};
  add_property(schema, {.name = "spec", .initial = spec().initial, .type = spec}, {});
  // Defaults would show a status that nobody wrote. It is absent at first, so it may be added.
  if (status != nullptr) {
    schema.set({"properties", "status"},
               schema_for(status(), {}, {.path = "status", .defaults = false}));
  }
  return schema;
}

}  // namespace rootward::detail
