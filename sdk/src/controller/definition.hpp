// A controller as its author described it, checked and with its defaults. Pure functions.
#pragma once

#include <vector>

#include "rootward/kube/detail/rights.hpp"
#include "rootward/sdk/controller.hpp"

namespace rootward::detail {

struct ControllerSpec {
  Kind kind{};
  Reconciler reconciler{};
  ControllerOptions options{};
  void (*check_fit)(const Object&) = nullptr;  // for a typed kind; throws DoesNotFit
};

// Fills in the defaults, but for the field manager. Throws Error (BadInput).
ControllerSpec checked(ControllerSpec spec, const std::vector<ControllerSpec>& others);

Right watch_right(const Kind& kind, const std::string& plural);
Right child_right(const Kind& kind, const std::string& plural);

// The entry of ControllerOptions::children for a kind, or null.
const Owned* child_options(const ControllerOptions& options, const Kind& kind);

// `plural` gives the resource of a kind. Events and the election have rights of their own.
// A kind in `children` also needs its child_right in each of the `namespaces` that it lists.
Rights controller_rights(const ControllerSpec& spec,
                         const std::function<std::string(const Kind&)>& plural);

// Gives a field manager to each controller that has none, so that no two of one kind share it.
void assign_field_managers(std::vector<ControllerSpec>& specs, const std::string& operators);

}  // namespace rootward::detail
