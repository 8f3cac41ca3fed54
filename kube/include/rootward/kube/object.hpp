// A Kubernetes object: a Json with accessors for its metadata. Each is empty when its field is.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "rootward/kube/json.hpp"
#include "rootward/kube/kind.hpp"

namespace rootward {

using Labels = std::map<std::string, std::string>;

// An entry of metadata.ownerReferences.
struct OwnerReference {
  Kind kind{};
  std::string name{};
  std::string uid{};

  bool operator==(const OwnerReference&) const = default;
};

class Object : public Json {
 public:
  Object() = default;
  explicit Object(Json json) : Json(std::move(json)) {}
  explicit Object(std::initializer_list<Member> members) : Json(members) {}

  Kind kind() const;
  Key key() const;
  const std::string& name() const;
  const std::string& ns() const;
  const std::string& uid() const;
  const std::string& resource_version() const;
  std::int64_t generation() const;
  bool deleting() const;  // it has a deletionTimestamp

  Labels labels() const;
  std::optional<std::string> label(std::string_view name) const;
  std::optional<std::string> annotation(std::string_view name) const;

  // The one owner reference with `controller: true`.
  std::optional<OwnerReference> controller() const;
  // The entry of status.conditions with this type, or null.
  const Json& condition(std::string_view type) const;
};

// The ownerReferences entry that makes `owner` an object's controller. It omits
// blockOwnerDeletion, which would need `update` on the owner's finalizers.
Json controller_reference(const OwnerReference& owner);

}  // namespace rootward
