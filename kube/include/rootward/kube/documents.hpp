// Reading JSON and YAML as people save them. Pure functions.
#pragma once

#include <string_view>
#include <vector>

#include "rootward/kube/json.hpp"

namespace rootward {

// What to make of a map that gives one key two values.
enum class RepeatedKeys {
  // Whole Kubernetes objects that were appended with no `---` between them are documents of their
  // own. Anything else is an error, since one of the values would be lost.
  Refuse,
  KeepLast,  // as kubectl does
};

// Every document in `text`, which is JSON or YAML; empty documents are left out.
// Throws Error (BadInput) with the line, the column and the cause.
std::vector<Json> parse_documents(std::string_view text,
                                  RepeatedKeys repeated = RepeatedKeys::Refuse);

}  // namespace rootward
