// What the generated types are made of. A struct is a Presence, then Slots and other such structs,
// and a Shape describes it. One piece of code can then copy, read and write every type, so that
// an author's file instantiates almost nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "rootward/kube/json.hpp"
#include "rootward/kube/kind.hpp"

namespace rootward::k8s::detail {

enum class Form { Bool, Int, Number, String, IntOrString, Quantity, Any, List, Map, Struct };

struct Shape;

struct Member {
  const char* name;  // null for `extra`, which is last
  std::size_t offset;
  const Shape* shape;
};

struct Shape {
  Form form;
  std::size_t size;
  const Shape* item = nullptr;      // of a List or Map
  const Member* members = nullptr;  // of a Struct
};

template <class T>
concept Typed = requires { T::rootward_shape; };

// Each member's default initializer passes this. An author's `= {}` does not, which is how
// `.emptyDir = {}` differs from leaving it out.
struct Absent {
  explicit Absent() = default;
};
inline constexpr Absent absent{};

template <class T>
T make_unset() {
  if constexpr (std::is_aggregate_v<T>) {
    return T{absent};
  } else {
    return T(absent);  // braces would give a list one item
  }
}

// As a struct's first member, it also stops initializers that name no field.
class Presence {
 public:
  constexpr Presence() noexcept = default;
  constexpr Presence(Absent) noexcept : written_(false) {}
  bool written() const { return written_; }

 private:
  bool written_ = true;
};

// A value, a list or a map, or nothing.
class Slot {
 public:
  constexpr Slot() noexcept = default;
  Slot(const Slot& other);
  Slot(Slot&& other) noexcept;
  Slot& operator=(const Slot& other);
  Slot& operator=(Slot&& other) noexcept;
  ~Slot();

  explicit Slot(bool value);
  explicit Slot(std::int64_t value);
  explicit Slot(double value);
  explicit Slot(const char* text);  // null is nothing
  explicit Slot(std::string_view text);
  explicit Slot(const Json& value);
  Slot(const Shape& item, const void* items, std::size_t count);  // a list

  bool has_value() const { return node_ != nullptr; }
  const Json& json() const;      // null for nothing
  const Json& required() const;  // throws for nothing

  std::size_t size() const;
  void* at(std::size_t index) const;  // throws if there is none
  const std::string& key_at(std::size_t index) const;
  void* find(std::string_view key) const;
  void* at(std::string_view key) const;  // throws if there is none
  // These copy `value`, or add an unset item if that is null, and return the item.
  void* append(const Shape& item, const void* value, std::string_view key = {});
  void* put(const Shape& item, const void* value, std::string_view key);
  bool erase(std::string_view key);
  void erase(std::size_t index);

 private:
  struct Node;
  Node* node_ = nullptr;
};

bool is_set(const void* value, const Shape& shape);
Json write(const void* value, const Shape& shape);
Json write_object(const void* value, const Shape& shape, const Kind& kind);
// `value` must be unset. Both throw Error (BadInput), naming the field.
void read(void* value, const Shape& shape, const Json& json);
void read_object(void* value, const Shape& shape, const Kind& kind, const Json& json);

}  // namespace rootward::k8s::detail
