// The KIND/NAME arguments of `rootward status`. Pure functions.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/kind.hpp"

namespace rootward::cli {

struct Target {
  std::string spelling{};           // the kind, as it was typed
  std::string name{};               // empty: each of the kind
  std::optional<Kind> kind{};       // empty until a cluster has said which is meant
  std::optional<std::string> ns{};  // empty: the query's
  bool namespaced = true;
  bool may_own = false;            // the workloads beneath it are judged too
  bool may_delete_itself = false;  // a Job, once it has finished
  bool may_be_absent = false;      // a Helm hook
  bool from_manifest = false;
  bool defined_in_release = false;  // another manifest defines its kind

  bool is_of(const Kind& other) const;
  std::string text() const { return name.empty() ? spelling : spelling + "/" + name; }
};

// As kubectl takes them: "deploy/web sts/db", "sts db cache", "deploy" or "deploy,sts".
// Throws Error (BadInput).
std::vector<Target> parse_targets(const std::vector<std::string>& arguments);

}  // namespace rootward::cli
