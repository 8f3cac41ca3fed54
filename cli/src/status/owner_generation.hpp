// Whether the owners that the arguments of `rootward status` name have been acted on. Failures
// throw Error.
#pragma once

#include "rootward/kube/client.hpp"
#include "status/query.hpp"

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
OwnerLag owner_lag(const Client& client, const Query& query);

}  // namespace rootward::cli
