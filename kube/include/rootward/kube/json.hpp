// A JSON value. Reads never fail: anything missing is null, so json["a"]["b"][0] is always safe.
// A child never moves: a reference from [] or edit() lasts until that child is removed. As
// thread-safe as a std::string.
//
// A temporary gives copies in place of references. A copy is a temporary too, so keep no reference
// to `temporary.items()[0]`, and no string_view of `temporary.as_string()`. Nor may an array grow
// or shrink during a loop over its items().
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>
#include "rootward/kube/error.hpp"

namespace rootward {

namespace detail {
class JsonBuilder;
class JsonPath;
}  // namespace detail

class Json {
 public:
  struct Member;

  // An object's members, in the order written.
  class Members {
   public:
    class Iterator;

    Members();
    Members(const Members& other);
    Members(Members&& other) noexcept;
    Members& operator=(Members other) noexcept;
    ~Members();

    Iterator begin() const;
    Iterator end() const;
    std::size_t size() const { return list_.size(); }
    bool empty() const { return list_.empty(); }
    const Member& operator[](std::size_t index) const { return *list_[index]; }
    const Member& at(std::size_t index) const { return *list_.at(index); }
    const Member& front() const { return *list_.front(); }
    const Member& back() const { return *list_.back(); }
    operator std::vector<Member>() const;

   private:
    friend class Json;
    friend class detail::JsonBuilder;
    std::vector<std::unique_ptr<Member>> list_;
  };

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

  const Json& operator[](std::string_view key) const&;
  const Json& operator[](std::size_t index) const&;
  Json operator[](std::string_view key) const&& { return (*this)[key]; }
  Json operator[](std::size_t index) const&& { return (*this)[index]; }
  bool contains(std::string_view key) const;
  std::size_t size() const;  // of an array or object, else 0
  bool empty() const { return size() == 0; }

  const std::vector<Json>& items() const&;  // empty unless an array
  const Members& members() const&;          // empty unless an object
  std::vector<Json> items() const&& { return items(); }
  Members members() const&& { return members(); }

  // The value, or the fallback when it is missing or of another type.
  bool bool_or(bool fallback) const;
  std::int64_t int_or(std::int64_t fallback) const;
  double number_or(double fallback) const;
  std::string string_or(std::string_view fallback) const;

  // The value, or Error (BadInput) naming the field.
  bool as_bool() const;
  std::int64_t as_int() const;
  double as_number() const;
  const std::string& as_string() const&;
  std::string as_string() const&& { return as_string(); }

  // Writers treat null as an empty object or array, and throw Error (BadInput) on another type.
  Json& set(std::string_view key, Json value) &;
  Json& set(std::initializer_list<std::string_view> path, Json value) &;  // creates the parents
  Json& push_back(Json item) &;
  Json set(std::string_view key, Json value) &&;
  Json set(std::initializer_list<std::string_view> path, Json value) &&;
  Json push_back(Json item) &&;
  bool erase(std::string_view key);
  bool erase(std::initializer_list<std::string_view> path);
  bool erase(std::size_t index);
  // A child to change in place. A missing key is added as null.
  Json& edit(std::string_view key) &;
  Json& edit(std::size_t index) &;
  Json edit(std::string_view key) && { return edit(key); }
  Json edit(std::size_t index) && { return edit(index); }

  // These take no path. Undeclared, {"a", "b"} would pass for one string's beginning and end.
  const Json& operator[](std::initializer_list<std::string_view>) const = delete;
  bool contains(std::initializer_list<std::string_view>) const = delete;
  Json& edit(std::initializer_list<std::string_view>) = delete;

  // Ignores the order of members; 1 equals 1.0.
  bool operator==(const Json& other) const;

 private:
  friend class detail::JsonBuilder;
  friend class detail::JsonPath;
  struct BoolTag {};
  struct IntTag {};
  Json(BoolTag, bool value);
  Json(IntTag, std::int64_t value);

  // Each element of an array's vector is a box, which reads as the item in it. The vector can
  // then grow without moving an item.
  using Box = std::unique_ptr<Json>;
  using Value = std::variant<std::nullptr_t, bool, std::int64_t, double, std::string,
                             std::vector<Json>, Members, Box>;

  const Json& unboxed() const;
  void copy_value(const Json& other);
  Json& add_member(std::string_view key);
  Json& add_item();
  void link_children() noexcept;

  Value value_;
  // These two let an error name the field: see detail::JsonPath.
  const Json* parent_ = nullptr;
  std::uint64_t place_ = 0;  // the index in the parent; without one, the number of a noted path
};

struct Json::Member {
  // Templates, so that {"a", "b"} can never be taken for a std::string's pair of iterators.
  template <std::convertible_to<std::string_view> Name>
  Member(const Name& name, Json content) : key(name), value(std::move(content)) {}

  std::string key;
  Json value;
};

// It holds an index, so it stays valid while members are added or erased. A loop then also visits
// those that are added, and skips one for each that is erased at or before its place.
class Json::Members::Iterator {
 public:
  using iterator_category = std::forward_iterator_tag;
  using value_type = Member;
  using difference_type = std::ptrdiff_t;
  using pointer = const Member*;
  using reference = const Member&;

  Iterator() = default;
  Iterator(const Members& members, std::size_t index) : members_(&members), index_(index) {}

  reference operator*() const { return (*members_)[index_]; }
  pointer operator->() const { return &**this; }
  Iterator& operator++() { return *this = {*members_, index_ + 1}; }
  Iterator operator++(int) { return {*members_, index_++}; }
  bool operator==(const Iterator& other) const {
    return index_ == other.index_ || (past_end() && other.past_end());
  }

 private:
  bool past_end() const { return members_ == nullptr || index_ >= members_->size(); }

  const Members* members_ = nullptr;
  std::size_t index_ = 0;
};

inline Json::Members::Iterator Json::Members::begin() const {
  return {*this, 0};
}
inline Json::Members::Iterator Json::Members::end() const {
  return {*this, size()};
}

std::ostream& operator<<(std::ostream& out, const Json& json);

}  // namespace rootward
