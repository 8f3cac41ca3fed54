// What an operator's kinds and their versions need in a cluster. Pure.
#pragma once

#include "rootward/kube/detail/rights.hpp"
#include "rootward/sdk/typed/versions.hpp"
#include "settings.hpp"

namespace rootward::detail {

// One CustomResourceDefinition for each typed kind, with all its versions, in order of name. One
// with conversions calls the webhook's URL if `settings` has one, and else the Service of the
// installation `name` in `ns`. Throws Error (BadInput) for a version that no conversion reaches.
std::vector<Json> finished_crds(const Settings& settings, const std::string& name,
                                const std::string& ns);

// On the definitions only. Conversions also need the Secret and the Service of any webhook.
Rights conversion_rights(const Settings& settings);

}  // namespace rootward::detail
