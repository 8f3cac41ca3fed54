#include "finalizers.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

std::string annotation_prefix(std::string_view finalizer) {
  return fmt::format("rootward.io/finalizer-selector-{}-", hex(stable_hash(finalizer)).substr(8));
}

std::vector<std::string> selector_annotations(const Json& object, std::string_view finalizer) {
  const std::string prefix = annotation_prefix(finalizer);
  std::vector<std::string> names;
  for (const Json::Member& annotation : object["metadata"]["annotations"].members()) {
    if (annotation.key.starts_with(prefix)) names.push_back(annotation.key);
  }
  return names;
}

}  // namespace

bool has_finalizer(const Object& object, std::string_view name) {
  return std::ranges::count(object["metadata"]["finalizers"].items(), Json(name)) > 0;
}

Json finalizer_patch(const Object& object, const std::string& name, bool present) {
  const Json& before = object["metadata"]["finalizers"];
  Json after = Json::array();
  for (const Json& each : before.items()) {
    if (each != name) after.push_back(each);
  }
  if (present) after.push_back(name);
  return Json::array({{{"op", "test"}, {"path", "/metadata/uid"}, {"value", object.uid()}},
                      {{"op", "test"}, {"path", "/metadata/finalizers"}, {"value", before}},
                      {{"op", "add"}, {"path", "/metadata/finalizers"}, {"value", after}}});
}

std::string selector_annotation(std::string_view finalizer, std::string_view copy) {
  return annotation_prefix(finalizer) + hex(stable_hash(copy)).substr(8);
}

bool recorded_selector_matches(const Object& object, std::string_view annotation) try {
  const std::optional<std::string> recorded = object.annotation(annotation);
  return recorded && LabelSelector::parse(*recorded).matches(object.labels());
} catch (const Error&) {
  return false;  // someone has edited it
}

std::vector<std::string> other_claims(const Object& object, std::string_view finalizer,
                                      std::string_view ours) {
  std::vector<std::string> claims = selector_annotations(object, finalizer);
  std::erase_if(claims, [&](const std::string& claim) {
    return claim == ours || !recorded_selector_matches(object, claim);
  });
  return claims;
}

std::string waiting_message(const Object& object, std::string_view finalizer,
                            const std::vector<std::string>& claims) {
  const Kind kind = object.kind();
  std::string command = fmt::format("kubectl annotate {}{}{} {}", lowercase(kind.name()),
                                    kind.group().empty() ? "" : ".", kind.group(), object.name());
  if (!object.ns().empty()) command += " -n " + object.ns();
  std::vector<std::string> selectors;
  for (const std::string& claim : claims) {
    command += fmt::format(" {}-", claim);
    selectors.push_back(in_quotes(object.annotation(claim).value_or("")));
  }
  return fmt::format(
      "the finalizer {} waits for the copy of this operator that selects {}. If that copy is gone "
      "for good, let this one clean up: {}",
      finalizer, join(selectors, " or "), command);
}

bool awaits_clean_up_outside(const LabelSelector& selector, std::string_view finalizer,
                             const Object& object) {
  return object.deleting() && has_finalizer(object, finalizer) &&
         !selector.matches(object.labels());
}

bool changes_only(const std::set<std::string>& finalizers, const admission::Request& request) {
  const auto same = [&](const char* field) {
    return request.object()["metadata"][field] == request.old_object()["metadata"][field];
  };
  if (finalizers.empty() || request.operation() != admission::Operation::Update ||
      (same("finalizers") && same("annotations"))) {
    return false;
  }
  const auto without_them = [&](Json object) {
    Json& metadata = object.edit("metadata");
    Json others = Json::array();
    for (const Json& name : metadata["finalizers"].items()) {
      if (!finalizers.contains(name.string_or(""))) others.push_back(name);
    }
    metadata.set("finalizers", std::move(others)).erase("managedFields");
    for (const std::string& name : finalizers) {
      for (const std::string& annotation : selector_annotations(object, name)) {
        metadata.erase({"annotations", annotation});
      }
    }
    if (metadata["annotations"].empty()) metadata.erase("annotations");
    return object;
  };
  return without_them(request.object()) == without_them(request.old_object());
}

}  // namespace rootward::detail
