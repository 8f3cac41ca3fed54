// The CustomResourceDefinition around a schema.
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "shape.hpp"

namespace rootward::detail {
namespace {

std::string english_plural(const std::string& word) {
  for (const char* ending : {"s", "x", "z", "ch", "sh"}) {
    if (word.ends_with(ending)) return word + "es";
  }
  if (word.size() > 1 && word.back() == 'y' &&
      !contains("aeiou", word.substr(word.size() - 2, 1))) {
    return word.substr(0, word.size() - 1) + "ies";
  }
  return word + "s";
}

// The schema of the field at a JSONPath, or an empty one where we cannot tell. The server accepts
// a misspelt path, and then shows nothing.
Json schema_at(const Json& root, const std::string& path) {
  if (path == ".metadata.creationTimestamp") return {{"format", "date-time"}};
  if (!path.starts_with(".spec") && !path.starts_with(".status")) return {};
  if (contains(path, "\\") || contains(path, "..") || contains(path, "['")) return {};
  const Json* at = &root;
  for (std::string_view rest = path; !rest.empty();) {
    if (at->contains("x-kubernetes-preserve-unknown-fields")) return {};
    const std::size_t end = rest.front() == '[' ? rest.find(']') : rest.find_first_of(".[", 1) - 1;
    const std::string_view step = rest.substr(0, std::min(end, rest.size() - 1) + 1);
    rest.remove_prefix(step.size());
    at = at->contains("additionalProperties") ? &(*at)["additionalProperties"]
         : step.front() == '['                ? &(*at)["items"]
                                              : &(*at)["properties"][step.substr(1)];
    if (at->is_null()) throw bad_input("the path {} names no field", in_quotes(path));
  }
  return *at;
}

Json printer_column(const Column& column, const Json& schema) {
  const Json field = schema_at(schema, column.path);
  std::string type = field["format"] == "date-time" ? "date" : field["type"].string_or("string");
  if (type == "array" || type == "object") type = "string";
  Json entry = {{"name", column.name},
                {"type", column.type.empty() ? type : column.type},
                {"jsonPath", column.path}};
  if (!column.doc.empty()) entry.set("description", column.doc);
  if (column.wide) entry.set("priority", 1);
  return entry;
}

Json scale_subresource(const ScalePaths& paths, const Json& schema) {
  Json scale;
  const auto add = [&](const char* key, const std::string& path, const char* type) {
    if (schema_at(schema, path)["type"].string_or(type) != type) {
      throw bad_input("the scale's path {} must name a field of type {}", in_quotes(path), type);
    }
    scale.set(key, path);
  };
  add("specReplicasPath", paths.spec_replicas, "integer");
  add("statusReplicasPath", paths.status_replicas, "integer");
  if (!paths.selector.empty()) add("labelSelectorPath", paths.selector, "string");
  return scale;
}

Json crd_version(const Kind& kind, const CrdOptions& options, Json schema) {
  if (!options.doc.empty()) schema.set("description", options.doc);
  for (const CrdOptions::Rule& rule : options.rules) {
    schema.edit("x-kubernetes-validations").push_back(rule_entry({rule.rule, rule.message}));
  }
  Json name = {{"type", "string"}};
  if (options.name.max_length) name.set("maxLength", *options.name.max_length);
  if (!options.name.pattern.empty()) name.set("pattern", options.name.pattern);
  if (name.size() > 1) {
    schema.set({"properties", "metadata"}, {{"type", "object"}, {"properties", {{"name", name}}}});
  }

  Json version = {{"name", kind.version()}, {"served", true}, {"storage", true}};
  if (schema["properties"].contains("status")) version.set({"subresources", "status"}, Json());
  if (options.scale)
    version.set({"subresources", "scale"}, scale_subresource(*options.scale, schema));
  for (const Column& column : options.columns) {
    version.edit("additionalPrinterColumns").push_back(printer_column(column, schema));
  }
  version.set({"schema", "openAPIV3Schema"}, std::move(schema));
  return version;
}

}  // namespace

Json make_crd(const Kind& kind, const CrdOptions& options, ShapeGetter spec,
              ShapeGetter status) try {
  if (!contains(kind.group(), ".")) {
    throw bad_input("its apiVersion needs a group with a dot in it, as in example.com/v1");
  }
  const std::string plural =
      options.plural.empty() ? english_plural(lowercase(kind.name())) : options.plural;
  Json names = {{"kind", kind.name()}, {"plural", plural}};
  for (const std::string& name : options.short_names) names.edit("shortNames").push_back(name);
  for (const std::string& name : options.categories) names.edit("categories").push_back(name);
  return {{"apiVersion", "apiextensions.k8s.io/v1"},
          {"kind", "CustomResourceDefinition"},
          {"metadata", {{"name", fmt::format("{}.{}", plural, kind.group())}}},
          {"spec",
           {{"group", kind.group()},
            {"names", names},
            {"scope", options.cluster_scoped ? "Cluster" : "Namespaced"},
            {"versions", Json::array({crd_version(kind, options, object_schema(spec, status))})}}}};
} catch (const Error& error) {
  throw bad_input("cannot define the kind {}: {}", kind.name(), error.what());
}

}  // namespace rootward::detail
