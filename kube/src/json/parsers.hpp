// The JSON and YAML parsers behind parse_documents. Pure functions, which throw Error (BadInput)
// with the line, the column and the cause.
#pragma once

#include <string>
#include <string_view>

#include "rootward/kube/documents.hpp"

namespace rootward::detail {

Json parse_json(std::string_view text, RepeatedKeys repeated);

// Reads YAML as kubectl does, and returns the documents that are not empty. `text` is valid UTF-8
// without control characters. An error quotes none of it.
std::vector<Json> parse_yaml(std::string_view text, RepeatedKeys repeated);

// Where the JSON value that starts at `at` ends: at its comma or at its parent's closing bracket.
std::size_t skip_value(std::string_view text, std::size_t at);

// "invalid WHAT at line 1, column 2: CAUSE". `before` is all the text up to the fault.
Error syntax_error(std::string_view what, std::string_view before, std::string_view cause);
// The cause to give for a key that has two values.
std::string repeated_key_cause(std::string_view key);

}  // namespace rootward::detail
