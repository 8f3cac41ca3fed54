// Putting text together. The command is an author like any other, so the libraries' own helpers are
// not for it. Pure functions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rootward::cli {

using Lines = std::vector<std::string>;

inline std::string joined(const Lines& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts)
    text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

}  // namespace rootward::cli
