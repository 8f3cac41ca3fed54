// Reading the text of /proc's files. A sandbox may imitate them only in part, so what is missing
// reads as 0. Pure functions.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

#include "rootward/base/strings.hpp"

namespace rootward::metrics {

inline double leading_count(std::string_view text) {
  std::uint64_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return static_cast<double>(count);
}

// Of /proc/stat, in seconds since 1970.
inline double boot_time(std::string_view stat) {
  constexpr std::string_view kKey = "btime ";
  const std::size_t at = stat.find(kKey);
  return at == std::string_view::npos ? 0 : leading_count(stat.substr(at + kKey.size()));
}

// Of /proc/self/stat, numbered as in proc(5), from 3. The second, the name, may hold anything.
inline double process_field(std::string_view stat, std::size_t number) {
  const std::size_t name_end = std::min(stat.rfind(')'), stat.size());
  const auto fields = rootward::detail::split(stat.substr(name_end), ' ');
  return number - 2 < fields.size() ? leading_count(fields[number - 2]) : 0;
}

}  // namespace rootward::metrics
