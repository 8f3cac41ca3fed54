#include "rootward/metrics/detail/rights.hpp"

#include "endpoint/authorizer.hpp"
#include "rootward/certificates/source.hpp"
#include "rootward/managed/syncer.hpp"
#include "rootward/ownerref/detail/find_workload.hpp"
#include "service/service_objects.hpp"

namespace rootward::metrics {

rootward::detail::Rights metrics_rights(const Key& ours, const FeaturesInUse& features) {
  // A keeper looks for our owners even if it keeps no Service.
  rootward::detail::Rights all = ownerref::detail::walk_rights(ours.name);
  const auto add = [&all](const rootward::detail::Rights& rights) {
    all.insert(all.end(), rights.begin(), rights.end());
  };
  if (features.service) add(managed::service_rights(service_key(ours.ns, ours.name).name));
  if (features.service && features.monitor) add({monitor_right(ours.name)});
  if (features.secure) add(authorizer_rights());
  if (features.secure && features.own_certificate) {
    add({certificates::secret_right({ours.name, ours.ns})});
  }
  return all;
}

}  // namespace rootward::metrics
