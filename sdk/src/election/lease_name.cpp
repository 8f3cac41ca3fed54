#include "lease_name.hpp"

#include <utility>

#include "rootward/base/backoff.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::detail {

StableName::StableName(std::string given, bool in_pod, std::string_view feature)
    : given_(std::move(given)), feature_(feature) {
  if (given_.empty() && !in_pod) {
    throw Error(ErrorCode::BadInput,
                feature_ + " needs --name outside a Pod, where no workload gives us one");
  }
}

std::optional<std::string> StableName::await(const metrics::ServiceKeeper* keeper,
                                             const std::stop_token& stop) const {
  if (!given_.empty()) return given_;
  Backoff pause(Duration(20), std::chrono::seconds(1));
  bool reported = false;
  do {
    const bool looked = keeper->result().has_value();
    const std::optional<ownerref::WorkloadName> name = keeper->name();
    if (name && name->stable()) return name->text();
    if (looked && !std::exchange(reported, true)) {
      log::error(feature_ +
                 " waits for a name that survives an upgrade. Give --name, or let us read our "
                 "Pod and its owners");
    }
  } while (sleep_for(pause.next(), stop));
  return {};
}

}  // namespace rootward::detail
