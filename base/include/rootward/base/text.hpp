// Making text from a cluster safe to show. Pure functions.
#pragma once

#include <string>
#include <string_view>

namespace rootward {

// One line that cannot control a terminal: control characters, bidirectional overrides and bytes
// that are not UTF-8 become visible escapes such as \n and \x1b.
std::string printable(std::string_view text);

// At most `max_bytes`, cut between characters and ending in "..." if anything was cut.
std::string truncated(std::string_view text, std::size_t max_bytes);

}  // namespace rootward
