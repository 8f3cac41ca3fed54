// The single values of the generated types. Each is either set or unset, and only what is set is
// sent. As thread-safe as a std::string.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "rootward/k8s/detail/storage.hpp"

namespace rootward::k8s {
namespace detail {

template <class T>
concept Whole = std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>;
template <class T>
concept Text = std::convertible_to<const T&, std::string_view> && !std::is_null_pointer_v<T>;
// A class such as rootward::Quantity.
template <class T>
concept Amount = !Typed<T> && requires(const T& value) { value.operator Json(); };
// A class such as rootward::IntOrString.
template <class T>
concept IntOrText = Amount<T> && requires(const T& value) { value.is_int(); };

template <class T, Form form>
concept Fits = (form == Form::Bool && std::same_as<T, bool>) || (form == Form::Int && Whole<T>) ||
               (form == Form::Number && (Whole<T> || std::floating_point<T>)) ||
               (form == Form::String && Text<T>) ||
               (form == Form::IntOrString && (Whole<T> || Text<T> || IntOrText<T>)) ||
               (form == Form::Quantity && (Whole<T> || Text<T> || Amount<T>)) ||
               (form == Form::Any && !Typed<T> && std::convertible_to<const T&, Json>);

template <Form form>
using ValueOf = std::conditional_t<
    form == Form::Bool, bool,
    std::conditional_t<
        form == Form::Int, std::int64_t,
        std::conditional_t<form == Form::Number, double,
                           std::conditional_t<form == Form::String, std::string, Json>>>>;

template <class T>
Slot slot_of(const T& value) {
  if constexpr (std::same_as<T, bool>) {
    return Slot(value);
  } else if constexpr (Whole<T>) {
    return Slot(static_cast<std::int64_t>(value));
  } else if constexpr (std::floating_point<T>) {
    return Slot(static_cast<double>(value));
  } else if constexpr (std::convertible_to<const T&, const char*> && Text<T>) {
    return Slot(static_cast<const char*>(value));
  } else if constexpr (Text<T>) {
    return Slot(std::string_view(value));
  } else {
    const Json& json = value;
    return Slot(json);
  }
}

}  // namespace detail

// There is no default constructor, since `.replicas = {}` could mean either zero or unset.
template <detail::Form form>
class Field {
 public:
  using value_type = detail::ValueOf<form>;

  constexpr Field(detail::Absent) noexcept {}
  constexpr Field(std::nullopt_t) noexcept {}
  template <detail::Fits<form> T>
  Field(const T& value) : slot_(detail::slot_of(value)) {}
  template <detail::Fits<form> T>
  Field(const std::optional<T>& value) : slot_(value ? detail::slot_of(*value) : detail::Slot()) {}
  // Such as a targetPort from a containerPort.
  template <detail::Form other>
    requires(other != form && detail::Fits<detail::ValueOf<other>, form>)
  Field(const Field<other>& field) : slot_(field.slot_) {}
  Field(std::initializer_list<Json::Member> members)
    requires(form == detail::Form::Any)
      : slot_(Json(members)) {}

  bool has_value() const { return slot_.has_value(); }
  // Throws Error (BadInput) if it is unset.
  value_type value() const {
    const Json& json = slot_.required();
    if constexpr (form == detail::Form::Bool) {
      return json.as_bool();
    } else if constexpr (form == detail::Form::Int) {
      return json.as_int();
    } else if constexpr (form == detail::Form::Number) {
      return json.as_number();
    } else if constexpr (form == detail::Form::String) {
      return json.as_string();
    } else {
      return json;
    }
  }
  value_type value_or(const value_type& fallback) const { return has_value() ? value() : fallback; }

  // An unset field equals no value. Quantities are compared as they are spelt.
  friend bool operator==(const Field& left, const Field& right) {
    return left.slot_.json() == right.slot_.json();
  }

  static constexpr detail::Shape rootward_shape{form, sizeof(detail::Slot)};

 private:
  template <detail::Form>
  friend class Field;
  detail::Slot slot_;
};

using Bool = Field<detail::Form::Bool>;
using Int = Field<detail::Form::Int>;
using Number = Field<detail::Form::Number>;
using String = Field<detail::Form::String>;
using IntOrString = Field<detail::Form::IntOrString>;
using Quantity = Field<detail::Form::Quantity>;
using Any = Field<detail::Form::Any>;

// Stands for any field, list, map or struct that is not set.
struct Unset {
  template <detail::Typed T>
  operator T() const {
    return detail::make_unset<T>();
  }
};
inline constexpr Unset unset{};

// JSON in place of any field, list, map or struct: `.resources = k8s::raw(spec["resources"])`.
// Null is unset. The conversion throws Error (BadInput) if a known field has the wrong type.
struct Raw {
  Json json;

  template <detail::Typed T>
  operator T() const {
    T value = detail::make_unset<T>();
    detail::read(&value, T::rootward_shape, json);
    return value;
  }
};
inline Raw raw(const Json& json) {
  return {json};
}

// A struct is set if it was written, even as {}, or if any of its fields is set.
template <detail::Typed T>
bool is_set(const T& value) {
  return detail::is_set(&value, T::rootward_shape);
}

// Null if `value` is unset. A whole object converts by itself.
template <detail::Typed T>
Json to_json(const T& value) {
  if constexpr (std::convertible_to<const T&, Json>) {
    return value;
  } else {
    return detail::write(&value, T::rootward_shape);
  }
}

}  // namespace rootward::k8s
