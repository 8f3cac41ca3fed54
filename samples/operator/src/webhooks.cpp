// Defaults and checks that depend on more than one field of an App.
#include <algorithm>

#include "app.hpp"

namespace sample {

using rw::admission::Decision;

// A claim that is mounted nowhere is mounted at /mnt/NAME.
Decision set_defaults(App& app, const rw::admission::Request&) {
  for (Process& process : app.spec.processes) {
    for (const Claim& claim : process.claims) {
      const std::string& name = claim.metadata.name;
      if (std::ranges::count(process.mounts, name, &Mount::name) > 0) continue;
      process.mounts.push_back({name, "/mnt/" + name});
    }
  }
  return Decision::allow();
}

Decision validate(const App& app, const rw::admission::Request& request) {
  // An App that was stored before this check must still be able to lose its finalizers.
  if (request.object()["spec"] == request.old_object()["spec"]) return Decision::allow();
  for (const Process& process : app.spec.processes) {
    const std::string subject = "process " + rw::Json(process.name).dump();
    if (process.name.ends_with("-headless")) {
      return Decision::deny(
          subject + " needs another name: -headless ends the names of StatefulSets' Services");
    }
    for (const Mount& mount : process.mounts) {
      const auto is_it = [&](const Claim& claim) { return claim.metadata.name == mount.name; };
      if (std::ranges::any_of(process.claims, is_it)) continue;
      return Decision::deny(subject + " mounts " + rw::Json(mount.name).dump() +
                            ", which is not among its volumeClaimTemplates");
    }
  }
  return Decision::allow();
}

}  // namespace sample
