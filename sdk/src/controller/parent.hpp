// Whose child an object is. An owner reference cannot leave a namespaced owner's namespace, so a
// child elsewhere has a label and an annotation in its place. Pure functions.
#pragma once

#include "rootward/kube/object.hpp"

namespace rootward::detail {

inline constexpr const char* kOwnerUidLabel = "rootward.io/owner-uid";
inline constexpr const char* kOwnerAnnotation = "rootward.io/owner";

struct Parent : OwnerReference {
  std::string ns{};  // only if it is tracked by label

  bool by_label() const { return !ns.empty(); }
};

// A controller reference comes before the label.
std::optional<Parent> parent_of(const Object& child);
void label_as_child(Json& child, const Object& owner);

}  // namespace rootward::detail
