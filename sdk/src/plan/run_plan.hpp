// An Operator's run under --plan. It starts none of the Runtime, so it has no Lease, port, webhook,
// Service or Event.
#pragma once

#include "plan.hpp"
#include "settings.hpp"

namespace rootward::detail {

// Reconciles each object once, prints the plan, and ends the process as `kubectl diff` would.
// `prepare` gives the settings and the plan's client; it is called here so that its errors exit 2.
struct PlanInputs {
  Settings settings;
  Client client;
  std::shared_ptr<const Plan> plan;
};
[[noreturn]] void run_plan(const std::function<PlanInputs()>& prepare, const std::stop_token& stop);

// Throws Error (BadInput) if the arguments ask for a plan.
void refuse_plan(const std::vector<std::string_view>& arguments);

}  // namespace rootward::detail
