// An object that a stricter webhook now refuses must still gain and lose its operator's finalizer,
// or it could never be reconciled or deleted. Pure.
#pragma once

#include <set>
#include <string>

#include "rootward/admission/review.hpp"

namespace rootward::detail {

inline bool changes_only(const std::set<std::string>& finalizers,
                         const admission::Request& request) {
  if (finalizers.empty() || request.operation() != admission::Operation::Update ||
      request.object()["metadata"]["finalizers"] ==
          request.old_object()["metadata"]["finalizers"]) {
    return false;
  }
  const auto without_them = [&](Json object) {
    Json others = Json::array();
    for (const Json& name : object["metadata"]["finalizers"].items()) {
      if (!finalizers.contains(name.string_or(""))) others.push_back(name);
    }
    object.set({"metadata", "finalizers"}, std::move(others)).erase({"metadata", "managedFields"});
    return object;
  };
  return without_them(request.object()) == without_them(request.old_object());
}

}  // namespace rootward::detail
