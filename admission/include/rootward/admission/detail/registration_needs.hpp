// What an installer must supply for a Server to register its webhooks. Pure.
#pragma once

#include <vector>

#include "rootward/admission/server.hpp"
#include "rootward/kube/detail/rights.hpp"

namespace rootward::admission::detail {

struct RegistrationNeeds {
  rootward::detail::Rights rights{};
  std::vector<Object> placeholders{};  // the empty configurations that the server fills in
};

// `ours` is the installation's namespace and name. The guard counts as a validator.
RegistrationNeeds registration_needs(const Key& ours, const std::vector<Webhook>& webhooks,
                                     bool guards, const ServingOptions& serving);

}  // namespace rootward::admission::detail
