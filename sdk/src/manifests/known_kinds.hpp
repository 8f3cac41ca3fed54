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

// The CRDs that the operator installs, sorted by name. Those with conversions call the operator in
// `own_namespace`. Throws Error (BadInput).
std::vector<Json> own_crds(const Settings& settings, const std::string& own_namespace = "default");

// From the author, a CRD or the built-in kinds. Throws Error (BadInput) rather than guess.
KindNames names_of(const Kind& kind, const Settings& settings);

// The kind that a --track value names, among the same kinds. Throws Error (BadInput) unless there
// is exactly one.
Kind kind_to_track(const std::string& spelling, const Settings& settings);

}  // namespace rootward::detail
