// The name that all replicas and versions of an operator agree on, for what they share in the
// cluster, such as the Lease. Thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "rootward/metrics/service_keeper.hpp"

namespace rootward::detail {

class StableName {
 public:
  // `feature` is the flag that needs it. Throws Error (BadInput) if there never can be one.
  StableName(std::string given, bool in_pod, std::string_view feature);

  // Waits for the walk to our owners, unless a name was given. Says once if it takes a new right or
  // --name. Empty if `stop` fires first.
  std::optional<std::string> await(const metrics::ServiceKeeper* keeper,
                                   const std::stop_token& stop) const;

 private:
  std::string given_;
  std::string feature_;
};

}  // namespace rootward::detail
