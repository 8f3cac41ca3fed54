// Each process of an App becomes a Deployment or a StatefulSet, with its Services.
#pragma once

#include <rootward/k8s/apps.hpp>

#include "app_types.hpp"

namespace sample {

namespace k8s = rootward::k8s;

// For main() and for the tests.
void add_controllers(rw::Operator& app, int workers);

rw::Next reconcile(const App& app, rw::Context& context);

// Admission, for what the schema cannot say.
rw::admission::Decision set_defaults(App& app, const rw::admission::Request& request);
rw::admission::Decision validate(const App& app, const rw::admission::Request& request);

}  // namespace sample
