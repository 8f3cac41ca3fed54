// The JSON and YAML parsers behind parse_documents. Pure functions, which throw Error (BadInput)
// with the line, the column and the cause.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rootward/kube/document_parts.hpp"

namespace rootward::detail {

Json parse_json(std::string_view text, RepeatedKeys repeated);

// Valid UTF-8 with plain line ends and no control characters; empty if `bytes` are that already.
std::optional<LongText> clean_copy(const LongText& bytes);

using VisitPart = std::function<void(Json, std::size_t first_item)>;
// Visits the JSON value at `start`, in parts if it is a list of over a block. Returns its end.
std::size_t each_json_part(const LongText& text, std::size_t start, RepeatedKeys repeated,
                           const VisitPart& visit);

// Reads clean text as kubectl reads YAML, and visits each document that is not empty as JSON text,
// in which the last of a key's values counts. An error quotes none of the text.
void yaml_to_json(const LongText& text, RepeatedKeys repeated,
                  const std::function<void(const LongText&)>& visit);

// Where the JSON value that starts at `at` ends: at its comma or at its parent's closing bracket.
std::size_t skip_value(std::string_view text, std::size_t at);

// "invalid WHAT at line 1, column 2: CAUSE". `before` is all the text up to the fault.
Error syntax_error(std::string_view what, std::string_view before, std::string_view cause);
// The cause to give for a key that has two values.
std::string repeated_key_cause(std::string_view key);

}  // namespace rootward::detail
