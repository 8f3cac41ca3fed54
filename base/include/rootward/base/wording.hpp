// Counts and lists as messages word them. Pure functions.
#pragma once

#include <fmt/core.h>

#include "rootward/base/strings.hpp"

namespace rootward::detail {

// "1 Pod", "2 Pods".
inline std::string count_of(std::int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

// "a, b or c", of two names or more.
inline std::string list_all(std::vector<std::string> names, std::string_view conjunction) {
  const std::string last = std::move(names.back());
  names.pop_back();
  return fmt::format("{} {} {}", join(names, ", "), conjunction, last);
}

// "a, b and 3 more".
inline std::string list_first(std::size_t most, const std::vector<std::string>& names) {
  if (names.size() <= most) return join(names, ", ");
  const auto end = names.begin() + static_cast<std::ptrdiff_t>(most);
  return fmt::format("{} and {} more", join({names.begin(), end}, ", "), names.size() - most);
}

}  // namespace rootward::detail
