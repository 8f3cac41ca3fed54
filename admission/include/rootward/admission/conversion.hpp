// A conversion webhook for one custom kind. A plain value.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rootward/kube/object.hpp"

namespace rootward::admission {

struct Conversion {
  std::string crd{};                        // its name, such as "websites.example.com"
  Kind kind{};                              // in any version
  std::vector<std::string> api_versions{};  // all that `convert` knows
  // Called on several threads at once. What it throws fails the request.
  std::function<Object(const Object& object, const std::string& api_version)> convert{};
};

}  // namespace rootward::admission
