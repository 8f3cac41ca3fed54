// Cutting a container's log to its end. Pure.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rootward/base/strings.hpp"

namespace rootward::rollout::detail {

inline std::vector<std::string> last_lines(std::string_view text, std::size_t max_bytes) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  if (text.size() > max_bytes) {
    text.remove_prefix(text.size() - max_bytes);
    text.remove_prefix(text.find('\n') + 1);  // a cut line, unless it is the only one
  }
  std::vector<std::string> lines;
  if (text.empty()) return lines;
  for (std::string_view line : rootward::detail::split(text, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.emplace_back(line);
  }
  return lines;
}

}  // namespace rootward::rollout::detail
