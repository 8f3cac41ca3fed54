// The RBAC rules that an Endpoint and a ServiceKeeper need together. Pure.
#pragma once

#include "rootward/kube/detail/rights.hpp"
#include "rootward/kube/kind.hpp"

namespace rootward::metrics {

struct FeaturesInUse {
  bool service = false;
  bool monitor = false;
  bool secure = false;
  bool own_certificate = false;
};

// `ours` is the installation's namespace and name.
rootward::detail::Rights metrics_rights(const Key& ours, const FeaturesInUse& features);

}  // namespace rootward::metrics
