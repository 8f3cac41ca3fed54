// A JSON value. Reads never fail: anything missing is null, so json["a"]["b"][0] is always safe.
// As thread-safe as a std::string.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>
#include "rootward/kube/error.hpp"

namespace rootward {

namespace detail {
class JsonBuilder;
}

class Json {
 public:
  struct Member;

  // Braces always make an object, {} included. Arrays need Json::array, and null is nullptr.
  Json();
  Json(std::initializer_list<Member> members);
  template <class T>
  Json(std::initializer_list<T>) = delete;  // {"a", "b"}: did you mean Json::array?

  Json(std::nullptr_t);
  Json(const char* text);
  Json(std::string text);
  Json(std::string_view text);
  Json(double number);
  template <std::same_as<bool> Bool>
  Json(Bool value) : Json(BoolTag(), value) {}
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool> && !std::same_as<Integer, char>)
  Json(Integer value) : Json(IntTag(), static_cast<std::int64_t>(value)) {}
  Json(const std::map<std::string, std::string>& members);

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  static Json array(std::initializer_list<Json> items = {});

  // Throws Error (BadInput) with the line and column. Of a repeated key, the last value counts.
  static Json parse(std::string_view text);
  // Compact, or indented by `indent` spaces. Bytes that are not UTF-8 become U+FFFD.
  std::string dump(int indent = 0) const;

  bool is_null() const;
  bool is_bool() const;
  bool is_int() const;
  bool is_number() const;  // whole or not
  bool is_string() const;
  bool is_array() const;
  bool is_object() const;

  const Json& operator[](std::string_view key) const;
  const Json& operator[](std::size_t index) const;
  bool contains(std::string_view key) const;
  std::size_t size() const;  // of an array or object, else 0
  bool empty() const { return size() == 0; }

  const std::vector<Json>& items() const;      // empty unless an array
  const std::vector<Member>& members() const;  // in the order written; empty unless an object

  // The value, or the fallback when it is missing or of another type.
  bool bool_or(bool fallback) const;
  std::int64_t int_or(std::int64_t fallback) const;
  double number_or(double fallback) const;
  std::string string_or(std::string_view fallback) const;

  // The value, or Error (BadInput).
  bool as_bool() const;
  std::int64_t as_int() const;
  double as_number() const;
  const std::string& as_string() const;

  // Writers treat null as an empty object or array, and throw Error (BadInput) on another type.
  Json& set(std::string_view key, Json value);
  Json& set(std::initializer_list<std::string_view> path, Json value);  // creates the parents
  Json& push_back(Json item);
  bool erase(std::string_view key);
  bool erase(std::initializer_list<std::string_view> path);
  bool erase(std::size_t index);
  // A child to change in place, valid until this value next changes. A missing key is added as
  // null.
  Json& edit(std::string_view key);
  Json& edit(std::size_t index);

  // These take no path. Undeclared, {"a", "b"} would pass for one string's beginning and end.
  const Json& operator[](std::initializer_list<std::string_view>) const = delete;
  bool contains(std::initializer_list<std::string_view>) const = delete;
  Json& edit(std::initializer_list<std::string_view>) = delete;

  // Ignores the order of members; 1 equals 1.0.
  bool operator==(const Json& other) const;

 private:
  friend class detail::JsonBuilder;
  struct BoolTag {};
  struct IntTag {};
  Json(BoolTag, bool value);
  Json(IntTag, std::int64_t value);

  std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, std::vector<Json>,
               std::vector<Member>>
      value_;
};

struct Json::Member {
  // Templates, so that {"a", "b"} can never be taken for a std::string's pair of iterators.
  template <std::convertible_to<std::string_view> Name>
  Member(const Name& name, Json content) : key(name), value(std::move(content)) {}

  std::string key;
  Json value;
};

std::ostream& operator<<(std::ostream& out, const Json& json);

}  // namespace rootward
