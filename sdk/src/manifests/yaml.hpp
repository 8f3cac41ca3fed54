// Writes YAML that every parser reads back as the same value. Pure.
#pragma once

#include <string>

#include "rootward/kube/json.hpp"

namespace rootward::detail {

// An object as one document, with each scalar on one line. Throws Error (BadInput) for text that is
// not UTF-8.
std::string to_yaml(const Json& object);

}  // namespace rootward::detail
