// Checks a struct's `fields` while it is compiled.
#pragma once

#include <map>
#include <type_traits>
#include <utility>
#include <vector>

#include "rootward/sdk/typed/fields.hpp"

namespace rootward::detail {

enum class Sort {
  Unsupported,
  Bool,
  Int32,
  Int64,
  Number,
  String,
  Embedded,
  Amount,
  Span,
  DateTime,
  IntOrText,
  Enum,
  Struct,
  Optional,
  List,
  Map
};

template <class T>
constexpr Sort plain_sort() {
  if (std::is_same_v<T, bool>) return Sort::Bool;
  if (std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) == 4) return Sort::Int32;
  if (std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) == 8) return Sort::Int64;
  if (std::is_same_v<T, double>) return Sort::Number;
  if (std::is_same_v<T, std::string>) return Sort::String;
  if (std::is_same_v<T, Json>) return Sort::Embedded;
  if (std::is_same_v<T, Quantity>) return Sort::Amount;
  if (std::is_same_v<T, Duration>) return Sort::Span;
  if (std::is_same_v<T, Time>) return Sort::DateTime;
  if (std::is_same_v<T, IntOrString>) return Sort::IntOrText;
  if (std::is_enum_v<T>) return Sort::Enum;
  return Described<T> ? Sort::Struct : Sort::Unsupported;
}

// `present` looks through an optional, and `leaf` through lists and maps too.
template <class T>
struct SortOf {
  static constexpr Sort own = plain_sort<T>(), present = own, leaf = own;
};
template <Sort Own, class Item>
struct ContainerSort {
  using Inner = Item;
  static constexpr Sort own = SortOf<Item>::own == Sort::Optional ? Sort::Unsupported : Own;
  static constexpr Sort present = Own == Sort::Optional ? SortOf<Item>::own : Own;
  static constexpr Sort leaf = SortOf<Item>::leaf;
};
template <class T>
struct SortOf<std::optional<T>> : ContainerSort<Sort::Optional, T> {};
template <class T>
  requires(!std::is_same_v<T, bool>)
struct SortOf<std::vector<T>> : ContainerSort<Sort::List, T> {};
template <class T>
struct SortOf<std::map<std::string, T>> : ContainerSort<Sort::Map, T> {};

// Never constructed. It gives each member an address that a constant expression can compare.
template <class T>
union Layout {
  Layout() {}
  ~Layout() {}
  T value;
};
template <class T>
inline Layout<T> layout_of;

struct DescriptionFindings {
  std::size_t count = 0;
  bool member_twice = false;
  bool name_twice = false;
  bool number_options = false;
  bool string_options = false;
  bool list_options = false;
};

struct DescriptionLog {
  struct Entry {
    std::string_view name{};
    const void* address = nullptr;
  };

  constexpr void add(Entry entry, Sort present, Sort leaf, const FieldOptions& options) {
    for (std::size_t i = 0; i < found.count; ++i) {
      found.member_twice |= entries[i].address == entry.address;
      found.name_twice |= entries[i].name == entry.name;
    }
    entries[found.count++] = entry;
    found.number_options |= (options.min || options.max) && leaf != Sort::Int32 &&
                            leaf != Sort::Int64 && leaf != Sort::Number;
    found.string_options |= (options.min_length || options.max_length || !options.pattern.empty() ||
                             options.one_of.size() > 0) &&
                            leaf != Sort::String && leaf != Sort::IntOrText;
    found.list_options |= present != Sort::List &&
                          (options.keys.size() > 0 || options.unique ||
                           (present != Sort::Map && (options.min_items || options.max_items)));
  }

  Entry entries[256]{};
  DescriptionFindings found{};
};

template <class T>
struct FieldChecker {
  template <class Member, class Owner>
  constexpr void operator()(std::string_view name, Member Owner::* member,
                            const FieldOptions& options = {}) const {
    static_assert(std::is_same_v<Owner, T>, "rootward: fields() names a member of another struct");
    if constexpr (std::is_same_v<Owner, T>) {
      log->add({name, &(layout_of<T>.value.*member)}, SortOf<Member>::present, SortOf<Member>::leaf,
               options);
    }
  }
  constexpr void rule(std::string_view, std::string_view) const {}

  DescriptionLog* log;
};

template <class T>
constexpr DescriptionFindings inspect_fields() {
  DescriptionLog log;
  T::fields(FieldChecker<T>{&log});
  return log.found;
}

template <std::size_t>
struct AnyMember {
  template <class T>
  operator T() const;
};

template <class T, std::size_t... Index>
constexpr bool has_members(std::index_sequence<Index...>) {
  return requires { T{AnyMember<Index>()...}; };
}

template <class T>
constexpr void check_description() {
  static_assert(std::is_aggregate_v<T> || std::is_same_v<T, Condition>,
                "rootward: a described struct must have only public members, and no constructor");
  constexpr bool is_constant =
      requires { typename std::bool_constant<(inspect_fields<T>(), true)>; };
  static_assert(is_constant,
                "rootward: declare it as `static constexpr void fields(auto field)`, with at most "
                "256 fields and only constants in it");
  if constexpr (is_constant) {
    constexpr DescriptionFindings found = inspect_fields<T>();
    static_assert(!found.member_twice, "rootward: fields() describes a member twice");
    static_assert(!found.name_twice, "rootward: fields() gives two members the same name");
    static_assert(
        !std::is_aggregate_v<T> || !has_members<T>(std::make_index_sequence<found.count + 1>()),
        "rootward: fields() leaves out a member of this struct");
    static_assert(!found.number_options, "rootward: min and max are only for numbers");
    static_assert(!found.string_options,
                  "rootward: min_length, max_length, pattern and one_of are only for strings");
    static_assert(!found.list_options,
                  "rootward: keys and unique are only for lists, and min_items and max_items for "
                  "lists and maps");
  }
}

}  // namespace rootward::detail
