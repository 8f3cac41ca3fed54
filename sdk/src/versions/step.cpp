#include "step.hpp"

#include <algorithm>
#include <array>

#include "carry.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::detail {
namespace {

// The API server allows 256 KiB for all annotations, and kubectl keeps a copy of the object in one.
constexpr std::size_t kMostCarriedBytes = std::size_t{64} << 10;
constexpr int kMostBlameTries = 200;

struct ObjectPart {
  std::string name;
  const Shape& shape;
  void* TypedParts::* value;
};

std::array<ObjectPart, 2> parts_of(const KindVersion& version) {
  return {{{"spec", version.spec(), &TypedParts::spec},
           {"status", version.status(), &TypedParts::status}}};
}

// Server-side apply converts parts of objects, so a required field may be missing.
Json call_function(const VersionGraph& graph, const ConversionStep& step, const Json& object) {
  const KindVersion& target = graph.versions[step.to];
  Json result = {{"apiVersion", target.kind.api_version()}, {"kind", target.kind.name()}};
  if (object.contains("metadata")) result.set("metadata", object["metadata"]);
  const auto read = [&](const KindVersion& version, const TypedParts& into, Fit fit) {
    into.object->edit_metadata() = object["metadata"];
    for (const ObjectPart& part : parts_of(version)) {
      if (object[part.name].is_null()) continue;
      read_at(part.shape, object[part.name], into.*part.value, part.name, fit);
    }
  };
  const auto fill = [&](const TypedParts& from, const TypedParts& to) {
    read(graph.versions[step.from], from, Fit::MayLackRequired);
    read(target, to, Fit::Loose);
  };
  const auto take = [&](const TypedParts&, const TypedParts& to) {
    if (to.object->stored()["metadata"] != object["metadata"]) {
      throw bad_input("a conversion must leave the metadata alone");
    }
    for (const ObjectPart& part : parts_of(target)) {
      Json written = write_value(part.shape, to.*part.value);
      if (object[part.name].is_null() && written == write_value(part.shape, part.shape.initial)) {
        continue;
      }
      result.set(part.name, std::move(written));
    }
  };
  step.run(fill, take);
  return result;
}

// Gives each absent scalar of a struct another value than the one that it would be read as.
bool vary_absent(const Shape& shape, Json& value) {
  bool varied = false;
  if (!value.is_object()) return false;
  for (const ShapeField& field : shape.fields) {
    const Shape& type = field.type();
    if (value.contains(field.name)) {
      varied |= vary_absent(type.present(), value.edit(field.name));
      continue;
    }
    const Json initial = write_value(type, field.initial);
    if (is_blank(type, initial)) continue;
    const Shape& scalar = type.present();
    Json other = initial.is_bool()             ? Json(!initial.as_bool())
                 : scalar.sort == Sort::Span   ? Json(initial == "1h" ? "2h" : "1h")
                 : scalar.sort == Sort::String ? Json(initial.as_string() + "0")
                                               : Json(initial == 1 || initial == "1" ? 2 : 1);
    for (const auto& each : scalar.enumerators) {
      if (initial != each.first) other = each.first;
    }
    if (scalar.sort == Sort::Struct) {
      other = Json();
      if (!vary_absent(scalar, other)) continue;
    } else if (scalar.sort == Sort::List || scalar.sort == Sort::Map) {
      other = scalar.sort == Sort::List ? Json::array() : Json();
    } else if (scalar.sort == Sort::DateTime) {
      continue;
    }
    value.set(field.name, std::move(other));
    varied = true;
  }
  return varied;
}

void drop_invented(const Shape& shape, Json& value, const Json& varied) {
  for (const ShapeField& field : shape.fields) {
    if (!value.contains(field.name) || value[field.name] == varied[field.name]) continue;
    if (field.type().present().sort == Sort::Struct) {
      drop_invented(field.type().present(), value.edit(field.name), varied[field.name]);
    } else if (!field.required && value[field.name] == write_value(field.type(), field.initial)) {
      value.erase(field.name);
    }
  }
}

// A struct has no absent members, so the function turns an absent field into a default. Server-side
// apply would then never remove it. Such fields are those that change when the absent ones do.
void keep_absent(const VersionGraph& graph, const ConversionStep& step, Json object, Json& result) {
  bool partial = false;
  for (const ObjectPart& part : parts_of(graph.versions[step.from])) {
    if (object.contains(part.name)) partial |= vary_absent(part.shape, object.edit(part.name));
  }
  if (!partial) return;
  Json varied;
  try {
    varied = call_function(graph, step, object);
  } catch (...) {
    return;  // the values were ours, so this says nothing about the object
  }
  for (const ObjectPart& part : parts_of(graph.versions[step.to])) {
    if (result.contains(part.name)) {
      drop_invented(part.shape, result.edit(part.name), varied[part.name]);
    }
  }
}

// The deepest field below `value` without which the conversion works; empty if there is none.
std::string field_to_blame(Json& value, const std::function<bool()>& works, int& tries) {
  for (const auto& [name, kept] : std::vector<Json::Member>(value.members())) {
    if (name == "metadata" || --tries < 0) continue;
    value.edit(name) = nullptr;
    const bool guilty = works();
    value.edit(name) = kept;
    if (!guilty) continue;
    const std::string below = field_to_blame(value.edit(name), works, tries);
    return below.empty() ? name : name + "." + below;
  }
  return {};
}

void warn_of_annotation(const Json& object) {
  log::warning(fmt::format("ignoring the invalid annotation {}: {}", kCarriedAnnotation, thrown()),
               {{"object", Object(object).key().text()}});
}

Json carried_by(const Json& object) try {
  Json carried = Json::parse(object["metadata"]["annotations"][kCarriedAnnotation].string_or("{}"));
  if (!carried.is_object()) throw bad_input("it is not a JSON object");
  return carried;
} catch (const Error&) {
  warn_of_annotation(object);
  return {};
}

// A bad record is ignored, since failing would break every list of the kind.
void put_back(const KindVersion& version, const Json& records, Json& object) try {
  Json restored = object;
  for (const auto& [name, record] : records["fields"].members()) {
    if (name == "apiVersion" || name == "kind" || name == "metadata") continue;
    restored.set(name, with_record(record, object[name]));
    if (restored[name].is_null()) restored.erase(name);
  }
  normalized(version, restored);
  object = std::move(restored);
} catch (const Error&) {
  warn_of_annotation(object);
}

void set_carried(Json& object, const Json& carried) {
  if (!object["metadata"].is_object()) return;
  if (carried.empty()) {
    if (object.erase({"metadata", "annotations", kCarriedAnnotation}) &&
        object["metadata"]["annotations"].empty()) {
      object.erase({"metadata", "annotations"});
    }
    return;
  }
  std::string text = carried.dump();
  if (text.size() > kMostCarriedBytes) {
    std::pair<std::size_t, std::string> largest;
    for (const auto& [version, record] : carried.members()) {
      for (const LostField& field : lost_fields(record)) {
        largest = std::max(largest, {field.original.dump().size(), field.path});
      }
    }
    throw bad_input(
        "{} has no place in that version, and the annotation {} can carry only 64 KiB. Make it "
        "smaller, or add it to that version",
        largest.second, kCarriedAnnotation);
  }
  object.set({"metadata", "annotations", kCarriedAnnotation}, std::move(text));
}

}  // namespace

Json normalized(const KindVersion& version, Json object) {
  for (const ObjectPart& part : parts_of(version)) {
    const std::shared_ptr<void> value = part.shape.make();
    if (!object[part.name].is_null()) {
      read_at(part.shape, object[part.name], value.get(), part.name, Fit::MayLackRequired);
    }
    object.set(part.name, write_value(part.shape, value.get()));
  }
  return object;
}

Json object_loss(const KindVersion& version, const Json& original, const Json& returned) {
  Shape whole{{.sort = Sort::Struct}};
  whole.fields = {{.name = "spec", .type = version.spec},
                  {.name = "status", .type = version.status}};
  const auto body = [](Json object) {
    for (const char* name : {"apiVersion", "kind", "metadata"}) object.erase(name);
    return object;
  };
  return loss_record(&whole, body(original), body(returned));
}

Json plainly_converted(const VersionGraph& graph, std::size_t step, const Json& object) try {
  Json result = call_function(graph, graph.steps[step], object);
  keep_absent(graph, graph.steps[step], object, result);
  return result;
} catch (const DoesNotFit&) {
  throw;
} catch (...) {
  // Such as std::stoi's, which names nothing.
  const std::string why = thrown();
  Json trial = object;
  int tries = kMostBlameTries;
  const auto works = [&] {
    try {
      call_function(graph, graph.steps[step], trial);
      return true;
    } catch (...) {
      return false;
    }
  };
  const std::string field = field_to_blame(trial, works, tries);
  throw Error(ErrorCode::Invalid, field.empty() ? why : field + ": " + why);
}

Json losslessly_converted(const VersionGraph& graph, std::size_t step, const Json& object) {
  const KindVersion& from = graph.versions[graph.steps[step].from];
  const KindVersion& to = graph.versions[graph.steps[step].to];
  Json carried = carried_by(object);
  Json result = plainly_converted(graph, step, object);
  if (carried.contains(to.kind.version())) put_back(to, carried[to.kind.version()], result);
  carried.erase(to.kind.version());
  carried.erase(from.kind.version());
  Json lost = object_loss(from, object, plainly_converted(graph, step ^ 1U, result));
  if (!lost.is_null()) carried.set(from.kind.version(), std::move(lost));
  set_carried(result, carried);
  return result;
}

}  // namespace rootward::detail
