// Picks one member out of a JSON object's text, without parsing or checking the rest. Pure.
#pragma once

#include <string>
#include <string_view>

namespace rootward::detail {

// The text of a top-level member's value; empty if there is none.
std::string_view raw_member(std::string_view object, std::string_view key);
// The same, for a string: its decoded content.
std::string string_member(std::string_view object, std::string_view key);

}  // namespace rootward::detail
