#include "finalizers.hpp"

#include <algorithm>

#include "rootward/kube/detail/strings.hpp"

namespace rootward::detail {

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

std::string selector_annotation(std::string_view finalizer) {
  return "rootward.io/finalizer-selector-" + hex(stable_hash(finalizer)).substr(8);
}

bool recorded_selector_matches(const Object& object, std::string_view finalizer) try {
  const std::optional<std::string> recorded = object.annotation(selector_annotation(finalizer));
  return recorded && LabelSelector::parse(*recorded).matches(object.labels());
} catch (const Error&) {
  return false;  // someone has edited it
}

bool awaits_clean_up_outside(const LabelSelector& selector, std::string_view finalizer,
                             const Object& object) {
  return object.deleting() && has_finalizer(object, finalizer) &&
         !selector.matches(object.labels()) && !recorded_selector_matches(object, finalizer);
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
      metadata.erase({"annotations", selector_annotation(name)});
    }
    if (metadata["annotations"].empty()) metadata.erase("annotations");
    return object;
  };
  return without_them(request.object()) == without_them(request.old_object());
}

}  // namespace rootward::detail
