// The App resource: each of its processes becomes a Deployment or a StatefulSet, with its Services.
#pragma once

#include <rootward/rootward.hpp>

namespace sample {

inline const rootward::Kind kApp("samples.rootward.io/v1", "App");
inline const rootward::Kind kDeployment("apps/v1", "Deployment");
inline const rootward::Kind kStatefulSet("apps/v1", "StatefulSet");
inline const rootward::Kind kService("v1", "Service");

rootward::Next reconcile(const rootward::Object& app, rootward::Context& context);

// Admission, for what the schema cannot say.
rootward::admission::Decision set_defaults(rootward::Object& app,
                                           const rootward::admission::Request& request);
rootward::admission::Decision validate(const rootward::admission::Request& request);

}  // namespace sample
