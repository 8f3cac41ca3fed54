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
  const std::string& name() const&;
  const std::string& ns() const&;
  const std::string& uid() const&;
  const std::string& resource_version() const&;
  std::int64_t generation() const;
  bool deleting() const;  // it has a deletionTimestamp

  Labels labels() const;
  std::optional<std::string> label(std::string_view name) const;
  std::optional<std::string> annotation(std::string_view name) const;

  // The one owner reference with `controller: true`.
  std::optional<OwnerReference> controller() const;
  // The entry of status.conditions with this type, or null.
  const Json& condition(std::string_view type) const&;

  // A temporary gives copies, which outlive it.
  std::string name() const&& { return name(); }
  std::string ns() const&& { return ns(); }
  std::string uid() const&& { return uid(); }
  std::string resource_version() const&& { return resource_version(); }
  Json condition(std::string_view type) const&& { return condition(type); }
};

// A C++ type that stands for a kind, such as a Resource.
template <class T>
concept KindType = requires {
  { T::type() } -> std::convertible_to<const Kind&>;
};

// What reading such a kind gives: the type itself, or an Object if the type is only for writing.
template <class T>
using ReadAs = std::conditional_t<std::is_convertible_v<const Object&, T>, T, Object>;

// The ownerReferences entry that makes `owner` an object's controller. It omits
// blockOwnerDeletion, which would need `update` on the owner's finalizers.
Json controller_reference(const OwnerReference& owner);

namespace detail {

// What `->` reaches in a temporary optional. `->` always gives an lvalue, so Object's own
// accessors could not tell that they must copy.
class ExpiringObject : public Object {
 public:
  using Object::Object;
  ExpiringObject(Object object) : Object(std::move(object)) {}

  std::string name() const { return Object::name(); }
  std::string ns() const { return Object::ns(); }
  std::string uid() const { return Object::uid(); }
  std::string resource_version() const { return Object::resource_version(); }
  Json condition(std::string_view type) const { return Object::condition(type); }
  Json operator[](std::string_view key) const { return Json::operator[](key); }
  Members members() const { return Json::members(); }
  Json edit(std::string_view key) { return Json::edit(key); }
  Json set(std::string_view key, Json value) { return Json::set(key, std::move(value)); }
  Json set(std::initializer_list<std::string_view> path, Json value) {
    return Json::set(path, std::move(value));
  }
};

}  // namespace detail
}  // namespace rootward

// The standard optional, except that a temporary gives copies, so that
// `const auto& uid = client.get(...)->uid()` is safe. Having uid() always copy would instead break
// `std::string_view uid = object.uid()`.
template <>
class std::optional<rootward::Object> : public std::optional<rootward::detail::ExpiringObject> {
  using Base = std::optional<rootward::detail::ExpiringObject>;

 public:
  using value_type = rootward::Object;
  using Base::Base;

  value_type* operator->() & { return Base::operator->(); }
  const value_type* operator->() const& { return Base::operator->(); }
  Base::value_type* operator->() && { return Base::operator->(); }
  const Base::value_type* operator->() const&& { return Base::operator->(); }

  value_type& operator*() & { return Base::operator*(); }
  const value_type& operator*() const& { return Base::operator*(); }
  value_type operator*() && { return std::move(**this); }
  value_type operator*() const&& { return **this; }

  value_type& value() & { return Base::value(); }
  const value_type& value() const& { return Base::value(); }
  value_type value() && { return std::move(value()); }
  value_type value() const&& { return value(); }

  template <class Other = value_type>
  value_type value_or(Other&& other) const& {
    return has_value() ? **this : static_cast<value_type>(std::forward<Other>(other));
  }
  template <class Other = value_type>
  value_type value_or(Other&& other) && {
    return has_value() ? std::move(**this) : static_cast<value_type>(std::forward<Other>(other));
  }
  template <class... Arguments>
  value_type& emplace(Arguments&&... arguments) {
    return Base::emplace(std::forward<Arguments>(arguments)...);
  }
};
