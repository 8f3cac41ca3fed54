// YAML, read as kubectl reads it. Pure functions.
#pragma once

#include <string>
#include <vector>

#include "rootward/kube/documents.hpp"

namespace rootward::detail {

// The documents that are not empty. `text` is valid UTF-8 without control characters.
// Throws Error (BadInput) with the line, the column and the cause, and none of the text.
std::vector<Json> parse_yaml(const std::string& text, RepeatedKeys repeated);

}  // namespace rootward::detail
