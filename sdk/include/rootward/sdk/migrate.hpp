// Moves the stored objects of a custom kind to its storage version.
#pragma once

#include "rootward/kube/client.hpp"

namespace rootward {

struct MigrateOptions {
  // How long every API server gets to start using the storage version, which none of them reports.
  Duration settle = std::chrono::seconds(10);
  bool dry_run = false;
  std::function<void(std::size_t done, std::size_t total)> on_progress{};
};

struct Migration {
  std::string storage_version{};
  std::size_t objects = 0;
  std::vector<std::string> failures{};  // one for each object that could not be rewritten
};

// Rewrites each object of the CustomResourceDefinition `crd` unchanged. If none fails, it then
// leaves only the storage version in status.storedVersions. It is safe under other writers, and to
// run again after an interruption. Throws Error, with Conflict if the definition is changed.
Migration migrate(const Client& client, const std::string& crd, const MigrateOptions& options = {});

}  // namespace rootward
