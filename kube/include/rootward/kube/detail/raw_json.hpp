// Works on JSON text piece by piece. Reading checks nothing, and parses only what is asked for.
// Pure functions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/json.hpp"

namespace rootward::detail {

struct RawMember {
  std::string_view key;  // without its quotes, but not decoded
  std::string_view value;
};

// The text of a top-level member's value; empty if there is none.
std::string_view raw_member(std::string_view object, std::string_view key);
// The same for a member of its metadata. It reads no further than that.
std::string_view raw_metadata(std::string_view object, std::string_view key);
std::vector<RawMember> raw_members(std::string_view object);
std::vector<std::string_view> raw_items(std::string_view array);

// A string's decoded content; empty for any other value.
std::string raw_string(std::string_view value);
std::string string_member(std::string_view object, std::string_view key);

// As Json::dump writes them.
void append_json(std::string& text, const Json& json);
void append_json_string(std::string& text, std::string_view content);

}  // namespace rootward::detail
