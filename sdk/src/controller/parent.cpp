#include "parent.hpp"

#include <fmt/core.h>

#include "rootward/base/strings.hpp"

namespace rootward::detail {

std::optional<Parent> parent_of(const Object& child) {
  if (std::optional<OwnerReference> owner = child.controller()) return Parent{std::move(*owner)};
  const std::optional<std::string> uid = child.label(kOwnerUidLabel);
  if (!uid) return {};
  const std::string text = child.annotation(kOwnerAnnotation).value_or("");
  const std::vector<std::string_view> parts = split(text, '/');
  if (parts.size() != 4 || parts[2].empty()) return {};
  // Only the group of an owner's kind is ever compared.
  const Kind kind(parts[0].empty() ? "v1" : fmt::format("{}/v1", parts[0]), parts[1]);
  return Parent{{kind, std::string(parts[3]), *uid}, std::string(parts[2])};
}

void label_as_child(Json& child, const Object& owner) {
  const Kind kind = owner.kind();
  child.set({"metadata", "labels", kOwnerUidLabel}, owner.uid());
  child.set({"metadata", "annotations", kOwnerAnnotation},
            fmt::format("{}/{}/{}/{}", kind.group(), kind.name(), owner.ns(), owner.name()));
}

}  // namespace rootward::detail
