// The API resource that serves a kind, as `kubectl api-resources` lists it.
#pragma once

#include <string>
#include <vector>

#include "rootward/kube/kind.hpp"

namespace rootward {

struct ApiResource {
  Kind kind{};
  std::string plural{};  // as in URLs and RBAC rules
  std::string singular{};
  std::vector<std::string> short_names{};
  bool namespaced = true;
  bool has_status = false;  // it has the status subresource
  bool watchable = true;

  // "deployments.apps", or "pods" in the core group.
  std::string qualified_name() const {
    return kind.group().empty() ? plural : plural + "." + std::string(kind.group());
  }
};

}  // namespace rootward
