// Putting text together. The command is an author like any other, so the libraries' own helpers are
// not for it. Pure functions.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace rootward::cli {

using Lines = std::vector<std::string>;

// concat(ready, " of ", wanted, " Pods")
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto add = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (add(parts), ...);
  return text;
}

inline std::string joined(const Lines& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts)
    text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

}  // namespace rootward::cli
