// The KIND/NAME arguments of `rootward status`, and the workloads that they pick. Pure functions.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/kind.hpp"

namespace rootward::cli {

struct Target {
  std::string spelling{};          // the kind, as it was typed
  std::string name{};              // empty: each of the kind
  std::optional<Kind> workload{};  // empty: the target is an owner

  std::string text() const { return name.empty() ? spelling : spelling + "/" + name; }
};

// As kubectl takes them: "deploy/web sts/db", "sts db cache", "deploy" or "deploy,sts".
// Throws Error (BadInput).
std::vector<Target> parse_targets(const std::vector<std::string>& arguments);

// Whether kubectl would take `spelling` for `kind`, as far as that is known without a cluster: its
// name, its plural or a built-in short name, perhaps followed by .GROUP or .VERSION.GROUP.
bool spells(std::string_view spelling, const Kind& kind);

}  // namespace rootward::cli
