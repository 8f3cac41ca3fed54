// Finding the Pod that this process runs in. Thread-safe.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "rootward/kube/client.hpp"

namespace rootward::ownerref {

// In the order tried. This list may grow.
enum class PodSource {
  Environment,  // POD_NAME, POD_NAMESPACE and POD_UID
  Token,        // the claims of the service account's token
  Hostname,     // only if a service account or KUBERNETES_SERVICE_HOST shows that this is a Pod
};

class PodIdentity {
 public:
  PodIdentity(Key key, std::string uid, PodSource source)
      : key_(std::move(key)), uid_(std::move(uid)), source_(source) {}

  const std::string& name() const { return key_.name; }
  // Empty if neither the source nor the service account says; the client's default then stands in.
  const std::string& ns() const { return key_.ns; }
  const std::string& uid() const { return uid_; }  // empty if the source does not say
  PodSource source() const { return source_; }

 private:
  Key key_;
  std::string uid_;
  PodSource source_;
};

// What the first source that names a Pod says, or nothing outside a Pod. Makes no request.
std::optional<PodIdentity> pod_identity();

// The live Pod that pod_identity() names. Throws Error: NotInPod, with the fix, if there is no such
// Pod or it is not ours; otherwise the request's own.
Object own_pod(const Client& client);

}  // namespace rootward::ownerref
