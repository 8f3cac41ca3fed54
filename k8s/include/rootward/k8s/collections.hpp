// The lists and maps of the generated types. `{}` is set and empty, and an unset one reads as
// empty. Items that are unset are not sent. A reference to an item lasts until it is removed.
#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rootward/k8s/field.hpp"

namespace rootward::k8s {
namespace detail {

// Gives items, or pairs of a key and an item.
template <class T, bool keyed>
class Iterator {
 public:
  using value_type =
      std::conditional_t<keyed, std::pair<const std::string&, T&>, std::remove_const_t<T>>;
  using reference = std::conditional_t<keyed, value_type, T&>;
  using difference_type = std::ptrdiff_t;

  Iterator() = default;
  Iterator(const Slot& slot, std::size_t index) : slot_(&slot), index_(index) {}

  reference operator*() const {
    T& item = *static_cast<T*>(slot_->at(index_));
    if constexpr (keyed) {
      return {slot_->key_at(index_), item};
    } else {
      return item;
    }
  }
  T* operator->() const
    requires(!keyed)
  {
    return &**this;
  }
  Iterator& operator++() { return *this = {*slot_, index_ + 1}; }
  Iterator operator++(int) { return {*slot_, index_++}; }
  bool operator==(const Iterator&) const = default;

 private:
  const Slot* slot_ = nullptr;
  std::size_t index_ = 0;
};

}  // namespace detail

template <class T>
class List {
 public:
  constexpr List(detail::Absent) noexcept {}
  constexpr List(std::nullopt_t) noexcept {}
  List(std::initializer_list<T> items) : slot_(T::rootward_shape, items.begin(), items.size()) {}
  template <std::convertible_to<T> Item>
  List(const std::vector<Item>& items) : slot_(T::rootward_shape, nullptr, 0) {
    for (const Item& item : items) push_back(item);
  }
  template <std::convertible_to<T> Item>
  List(const std::optional<std::vector<Item>>& items) {
    if (items) *this = List(*items);
  }

  bool has_value() const { return slot_.has_value(); }
  std::size_t size() const { return slot_.size(); }
  bool empty() const { return size() == 0; }
  // These throw Error (BadInput) past the end.
  T& operator[](std::size_t index) { return *static_cast<T*>(slot_.at(index)); }
  const T& operator[](std::size_t index) const { return *static_cast<T*>(slot_.at(index)); }
  void erase(std::size_t index) { slot_.erase(index); }
  T& push_back(const T& item) { return *static_cast<T*>(slot_.append(T::rootward_shape, &item)); }

  detail::Iterator<T, false> begin() { return {slot_, 0}; }
  detail::Iterator<T, false> end() { return {slot_, size()}; }
  detail::Iterator<const T, false> begin() const { return {slot_, 0}; }
  detail::Iterator<const T, false> end() const { return {slot_, size()}; }

  static constexpr detail::Shape rootward_shape{detail::Form::List, sizeof(detail::Slot),
                                                &T::rootward_shape};

 private:
  detail::Slot slot_;
};

// Keys stay in the order written.
template <class T>
class Map {
 public:
  struct Entry {
    // A template, so that {"a", "b"} can never be taken for a string's beginning and end.
    template <detail::Text Name>
    Entry(const Name& name, const T& item) : key(name), value(item) {}

    std::string_view key;
    const T& value;
  };

  constexpr Map(detail::Absent) noexcept {}
  constexpr Map(std::nullopt_t) noexcept {}
  Map(std::initializer_list<Entry> entries) : slot_(T::rootward_shape, nullptr, 0) {
    for (const Entry& entry : entries) set(entry.key, entry.value);
  }
  template <std::convertible_to<T> Item, class Less>
  Map(const std::map<std::string, Item, Less>& entries) : slot_(T::rootward_shape, nullptr, 0) {
    for (const auto& [key, item] : entries) set(key, item);
  }
  template <std::convertible_to<T> Item, class Less>
  Map(const std::optional<std::map<std::string, Item, Less>>& entries) {
    if (entries) *this = Map(*entries);
  }

  bool has_value() const { return slot_.has_value(); }
  std::size_t size() const { return slot_.size(); }
  bool empty() const { return size() == 0; }
  bool contains(std::string_view key) const { return slot_.find(key) != nullptr; }
  // A copy, which is unset if there is no such key. It is const, so that `map[key] = value` fails
  // to compile instead of doing nothing.
  const T operator[](std::string_view key) const {
    return contains(key) ? at(key) : detail::make_unset<T>();
  }
  // These throw Error (BadInput) if there is no such key.
  T& at(std::string_view key) { return *static_cast<T*>(slot_.at(key)); }
  const T& at(std::string_view key) const { return *static_cast<T*>(slot_.at(key)); }
  void set(std::string_view key, const T& item) { slot_.put(T::rootward_shape, &item, key); }
  bool erase(std::string_view key) { return slot_.erase(key); }

  detail::Iterator<const T, true> begin() const { return {slot_, 0}; }
  detail::Iterator<const T, true> end() const { return {slot_, size()}; }

  static constexpr detail::Shape rootward_shape{detail::Form::Map, sizeof(detail::Slot),
                                                &T::rootward_shape};

 private:
  detail::Slot slot_;
};

}  // namespace rootward::k8s
