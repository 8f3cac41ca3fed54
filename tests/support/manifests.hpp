// Short ways to write the objects that tests apply. None names a namespace. Pure functions.
#pragma once

#include <string>
#include <string_view>

#include "rootward/kube/object.hpp"
#include "rootward/testing/images.hpp"
#include "rootward/testing/process.hpp"

namespace rootward::testing {

namespace kinds {
inline const Kind kPod("v1", "Pod");
inline const Kind kService("v1", "Service");
inline const Kind kConfigMap("v1", "ConfigMap");
inline const Kind kEvent("v1", "Event");
inline const Kind kNode("v1", "Node");
inline const Kind kEndpointSlice("discovery.k8s.io/v1", "EndpointSlice");
inline const Kind kDeployment("apps/v1", "Deployment");
inline const Kind kStatefulSet("apps/v1", "StatefulSet");
inline const Kind kDaemonSet("apps/v1", "DaemonSet");
inline const Kind kReplicaSet("apps/v1", "ReplicaSet");
}  // namespace kinds

struct WorkloadOptions {
  std::string image = images::kHealthy;
  int replicas = 1;
  Labels labels{};              // of the Pods and the selector; empty: app=NAME
  Labels pod_annotations{};     // such as annotations::kBackdate
  Arguments command{};          // if given, the image is images::kProcess
  Environment env{};            // after POD_NAME, POD_NAMESPACE and POD_UID from the downward API
  bool downward_api = true;     // false leaves those three out
  bool readiness_probe = true;  // without one, a container is Ready whenever it runs
  std::string service_account{};
  Json container{};  // more fields of the container, which is called "main"
  Json pod_spec{};   // more fields of the Pod's spec
  Json spec{};       // more fields of the workload's spec
};

// images::kCrashingInit and kSlowInit also add an init container called "init". kSlowStart adds a
// startup probe that allows ten minutes, and kKilledByLiveness a liveness probe that allows 2 s.
Json pod_template(std::string_view name, const WorkloadOptions& options = {});
Json pod(std::string_view name, const WorkloadOptions& options = {});
Json deployment(std::string_view name, const WorkloadOptions& options = {});
Json stateful_set(std::string_view name, const WorkloadOptions& options = {});
Json daemon_set(std::string_view name, const WorkloadOptions& options = {});
Json replica_set(std::string_view name, const WorkloadOptions& options = {});

enum class Scope { Namespaced, Cluster };

// Takes any fields, and has a status subresource. The plural is the kind in lower case, plus "s".
Json crd(const Kind& kind, Scope scope = Scope::Namespaced);
// Only apiVersion, kind and a name.
Json named(const Kind& kind, std::string_view name);
// `object`, with `owner` as its controller.
Json owned_by(Json object, const Object& owner);

}  // namespace rootward::testing
