// Whether the owners that `rootward status` was asked about have been acted on. Failures throw
// Error.
#pragma once

#include "status/find_and_judge.hpp"
#include "status/output/report.hpp"

namespace rootward::cli {

struct Owner {
  Object object;
  bool behind = false;  // its controller has yet to observe this generation
};

struct OwnerLag {
  std::vector<Owner> owners;
  Lines awaited{};  // "the controller of App shop/web to observe generation 2"
  Lines warnings{};
};

// Call it before judging: the workloads of an owner that lags are about to change.
OwnerLag owner_lag(const Client& client, const Query& query, const OwnerKinds& owners);

}  // namespace rootward::cli
