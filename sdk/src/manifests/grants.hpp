// Everything that an operator's features declare, as one verb on one resource at a time. Pure.
#pragma once

#include <set>
#include <string>

#include "settings.hpp"

namespace rootward::detail {

struct Grant {
  std::string ns{};  // empty: the whole cluster
  std::string group{};
  std::string resource{};
  std::string name{};  // empty: any
  std::string verb{};

  auto operator<=>(const Grant&) const = default;
};

bool serves_webhooks(const Settings& settings);
bool serves_metrics(const Settings& settings);

// For an operator that runs in `own_namespace`. No grant repeats a wider one.
// Throws Error (BadInput).
std::set<Grant> grants_for(const Settings& settings, const std::string& own_namespace);

}  // namespace rootward::detail
