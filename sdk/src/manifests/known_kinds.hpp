// Plurals and scopes, without a cluster to ask. Pure functions.
#pragma once

#include <optional>
#include <vector>

#include "settings.hpp"

namespace rootward::detail {

struct KindNames {
  std::string plural{};
  bool cluster_scoped = false;
  bool has_status = true;  // false only if its CRD says so
};

// Of a kind that Kubernetes itself serves, in any version.
std::optional<KindNames> built_in_names(const Kind& kind);

// The CRDs that the operator installs, sorted by name. Throws Error (BadInput).
std::vector<Json> own_crds(const Settings& settings);

// From the author, a CRD or the built-in kinds. Throws Error (BadInput) rather than guess.
KindNames names_of(const Kind& kind, const Settings& settings);

}  // namespace rootward::detail
