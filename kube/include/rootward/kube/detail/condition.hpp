// Entries for status.conditions. Thread-safe.
#pragma once

#include "rootward/kube/object.hpp"

namespace rootward::detail {

// `owner` gives its observedGeneration, and its lastTransitionTime while the status stays the same.
// An empty status is Unknown.
Json condition(const Object& owner, std::string_view type, std::optional<bool> status,
               std::string_view reason, std::string_view message);

}  // namespace rootward::detail
