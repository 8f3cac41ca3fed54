// Json::parse, with a choice of what a repeated key means. A pure function.
#pragma once

#include <string>
#include <string_view>

#include "rootward/kube/documents.hpp"

namespace rootward::detail {

Json parse_json(std::string_view text, RepeatedKeys repeated);

// Why a document that gives `key` two values is refused.
std::string repeated_key_cause(std::string_view key);

}  // namespace rootward::detail
