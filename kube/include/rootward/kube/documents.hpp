// Reading JSON and YAML as people save them. Pure functions.
#pragma once

#include <string_view>
#include <vector>

#include "rootward/kube/json.hpp"

namespace rootward {

// Every document in `text`, which is JSON or YAML; empty documents are left out.
// Throws Error (BadInput) with the line, the column and the cause.
std::vector<Json> parse_documents(std::string_view text);

}  // namespace rootward
