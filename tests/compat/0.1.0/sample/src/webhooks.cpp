// Defaults and checks that depend on more than one field of an App.
#include <algorithm>

#include "app.hpp"

namespace sample {

namespace rw = rootward;
using rw::Json;
using rw::admission::Decision;

// A claim that is mounted nowhere is mounted at /mnt/NAME.
Decision set_defaults(rw::Object& app, const rw::admission::Request& request) {
  const Json& processes = request.object()["spec"]["processes"];
  for (std::size_t i = 0; i < processes.size(); ++i) {
    const auto& mounts = processes[i]["volumeMounts"].items();
    for (const Json& claim : processes[i]["volumeClaimTemplates"].items()) {
      // The schema is checked only after defaulting.
      const std::string name = claim["metadata"]["name"].string_or("");
      const auto uses_it = [&](const Json& mount) { return mount["name"] == name; };
      if (std::any_of(mounts.begin(), mounts.end(), uses_it)) continue;
      Json& process = app.edit("spec").edit("processes").edit(i);
      process.edit("volumeMounts").push_back({{"name", name}, {"mountPath", "/mnt/" + name}});
    }
  }
  return Decision::allow();
}

Decision validate(const rw::admission::Request& request) {
  // An App that was stored before this check must still be able to lose its finalizers.
  if (request.object()["spec"] == request.old_object()["spec"]) return Decision::allow();
  for (const Json& process : request.object()["spec"]["processes"].items()) {
    if (process["name"].string_or("").ends_with("-headless")) {
      return Decision::deny(
          "process " + process["name"].dump() +
          " needs another name: -headless ends the names of StatefulSets' Services");
    }
    const auto& claims = process["volumeClaimTemplates"].items();
    for (const Json& mount : process["volumeMounts"].items()) {
      const auto is_it = [&](const Json& claim) {
        return claim["metadata"]["name"] == mount["name"];
      };
      if (std::any_of(claims.begin(), claims.end(), is_it)) continue;
      return Decision::deny("process " + process["name"].dump() + " mounts " +
                            mount["name"].dump() + ", which is not among its volumeClaimTemplates");
    }
  }
  return Decision::allow();
}

}  // namespace sample
