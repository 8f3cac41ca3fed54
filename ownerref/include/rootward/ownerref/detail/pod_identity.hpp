// What the environment says of our own Pod, without any request. Thread-safe.
#pragma once

#include <optional>

#include "rootward/kube/client.hpp"

namespace rootward::ownerref {

// In the order tried.
enum class PodSource {
  Environment,  // POD_NAME, POD_NAMESPACE and POD_UID
  Token,        // the claims of the service account's token
  Hostname,     // only if a service account or KUBERNETES_SERVICE_HOST shows that this is a Pod
};

struct PodIdentity {
  std::string ns{};  // this and the uid are empty if the source does not say
  std::string name{};
  std::string uid{};
  PodSource source = PodSource::Environment;
};

std::optional<PodIdentity> pod_identity();        // nothing outside a Pod
std::string own_namespace(const Client& client);  // our Pod's, else the client's default

}  // namespace rootward::ownerref
