// Turns a C++ type into a Shape: a table by which code that is no template reads it, writes it and
// makes its schema. That keeps an author's build short. Thread-safe.
#pragma once

#include "rootward/sdk/detail/description_check.hpp"

namespace rootward::detail {

using ShapeGetter = const Shape& (*)();
using ItemVisitor = void (*)(void* state, std::string_view key, const void* item);

// Each type sets what its sort needs.
struct ShapeAccess {
  Sort sort = Sort::Unsupported;
  void (*reset)(void* value) = nullptr;
  ShapeGetter inner = nullptr;
  void* (*add)(void* container, const std::string& key) = nullptr;
  void (*each)(const void* container, ItemVisitor visit, void* state) = nullptr;
  std::int64_t (*get_enum)(const void* value) = nullptr;
  void (*set_enum)(void* value, std::int64_t number) = nullptr;
  const void* initial = nullptr;  // a struct as its member initializers leave it
  void* (*create)() = nullptr;
  void (*destroy)(void* value) = nullptr;
  void (*describe)(Shape& shape) = nullptr;
};

const Shape& make_shape(const ShapeAccess& access);  // which lasts as long as the process
void add_field(Shape& shape, std::string_view name, const void* initial, ShapeGetter type,
               const FieldOptions& options);
void add_rule(Shape& shape, const CelRule& rule);
void add_enumerator(Shape& shape, std::string_view name, std::int64_t number);

Json write_value(const Shape& shape, const void* value);
void read_value(const Shape& shape, const Json& json, void* value);

template <class T>
const T& initial_value() {
  static const T* const value = new T();  // threads may still use it while the process exits
  return *value;
}

template <class T>
struct FieldCollector {
  template <class Member>
  [[gnu::cold, gnu::noinline]] void operator()(std::string_view name, Member T::* member,
                                               const FieldOptions& options = {}) const {
    add_field(*shape, name, &(initial_value<T>().*member), shape_of<Member>, options);
  }
  void rule(std::string_view rule, std::string_view message) const {
    add_rule(*shape, {rule, message});
  }

  Shape* shape;
};

struct EnumCollector {
  template <class Enum>
  void operator()(std::string_view name, Enum value) const {
    add_enumerator(*shape, name, static_cast<std::int64_t>(value));
  }

  Shape* shape;
};

template <class T>
void* add_item(void* container, [[maybe_unused]] const std::string& key) {
  T& items = *static_cast<T*>(container);
  if constexpr (SortOf<T>::own == Sort::Optional) {
    return &items.emplace(typename T::value_type());
  } else if constexpr (SortOf<T>::own == Sort::List) {
    return &items.emplace_back();
  } else {
    return &items[key];
  }
}

template <class T>
void each_item(const void* container, ItemVisitor visit, void* state) {
  const T& items = *static_cast<const T*>(container);
  if constexpr (SortOf<T>::own == Sort::Optional) {
    if (items) visit(state, {}, &*items);
  } else if constexpr (SortOf<T>::own == Sort::List) {
    for (const auto& item : items) visit(state, {}, &item);
  } else {
    for (const auto& [key, item] : items) visit(state, key, &item);
  }
}

// It runs once, so optimizing it would only slow the build.
template <class T>
[[gnu::cold]] ShapeAccess access_to() {
  constexpr Sort sort = SortOf<T>::own;
  static_assert(sort != Sort::Unsupported,
                "rootward: a field cannot have this type. Use bool, int, std::int64_t, double, "
                "std::string, Json, Quantity, Duration, Time, IntOrString, an enum, a struct that "
                "has fields(), or a std::optional, std::vector or std::map<std::string, T> of one");
  ShapeAccess access{.sort = sort};
  if constexpr (sort == Sort::Enum) {
    constexpr bool named = requires { enum_values(T(), EnumCollector()); };
    static_assert(named,
                  "rootward: an enum needs `constexpr void enum_values(YourEnum, auto value)` "
                  "beside it, which calls value(\"Name\", YourEnum::Name) for each value");
    if constexpr (named) access.describe = [](Shape& to) { enum_values(T(), EnumCollector{&to}); };
    access.get_enum = [](const void* in) {
      return static_cast<std::int64_t>(*static_cast<const T*>(in));
    };
    access.set_enum = [](void* out, std::int64_t to) {
      *static_cast<T*>(out) = static_cast<T>(to);
    };
  } else if constexpr (sort == Sort::Struct) {
    check_description<T>();
    access.reset = [](void* out) { *static_cast<T*>(out) = T(); };
    access.initial = &initial_value<T>();
    access.create = []() -> void* { return new T(); };
    access.destroy = [](void* value) { delete static_cast<T*>(value); };
    access.describe = [](Shape& to) { T::fields(FieldCollector<T>{&to}); };
  } else if constexpr (sort == Sort::Optional || sort == Sort::List || sort == Sort::Map) {
    if constexpr (sort != Sort::Optional) {
      access.reset = [](void* out) { static_cast<T*>(out)->clear(); };
    }
    access.inner = shape_of<typename SortOf<T>::Inner>;
    access.add = add_item<T>;
    access.each = each_item<T>;
  }
  return access;
}

template <class T>
const Shape& shape_of() {
  static const Shape& shape = make_shape(access_to<T>());
  return shape;
}

// The library has the commonest ones ready.
extern template const Shape& shape_of<bool>();
extern template const Shape& shape_of<int>();
extern template const Shape& shape_of<std::int64_t>();
extern template const Shape& shape_of<std::string>();
extern template const Shape& shape_of<std::optional<bool>>();
extern template const Shape& shape_of<std::optional<int>>();
extern template const Shape& shape_of<std::optional<std::int64_t>>();
extern template const Shape& shape_of<std::optional<std::string>>();
extern template const Shape& shape_of<std::vector<std::string>>();
extern template const Shape& shape_of<Labels>();
extern template const Shape& shape_of<Condition>();
extern template const Shape& shape_of<std::vector<Condition>>();

}  // namespace rootward::detail
