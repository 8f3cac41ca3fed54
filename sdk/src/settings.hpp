// An Operator's settings: what its author set in code, with the flags that were given on top.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "controller/definition.hpp"
#include "rootward/admission/guard.hpp"
#include "rootward/sdk/flags.hpp"
#include "rootward/sdk/options.hpp"

namespace rootward::detail {

struct Check {
  std::string name{};
  std::function<bool()> passes{};  // called from the probes' thread
};

struct Settings {
  OperatorOptions general{};
  MetricsOptions metrics{};
  RolloutOptions rollouts{};
  bool exposes_metrics = false;
  bool tracks_rollouts = false;
  std::vector<ControllerSpec> controllers{};
  std::vector<Check> health{};
  std::vector<Check> readiness{};
  std::vector<admission::Webhook> webhooks{};
  admission::GuardOptions guard{};
  bool guards = false;
  // For each typed kind that is reconciled or has a webhook, a CRD with that one version.
  std::map<Kind, Json> definitions{};
  // From convert(), by name and with every version. finished_crds() merges the two.
  std::map<std::string, Json> versioned_definitions{};
  std::vector<admission::Conversion> conversions{};
};

// Flags are kept as edits, so that they win whether the code's calls come before them or after.
using Overrides = std::vector<std::function<void(Settings&)>>;

// Parsing `flags` then appends to `overrides`, which must outlive it.
void add_operator_flags(Flags& flags, Overrides& overrides);

// These two throw Error (BadInput).
Settings effective(Settings settings, const Overrides& overrides);
void require_name_outside_pod(const Settings& settings, std::string_view flag);

}  // namespace rootward::detail
