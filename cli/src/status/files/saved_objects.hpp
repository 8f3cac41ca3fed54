// Reading the files of -f. The path "-" is standard input. Each throws Error (BadInput) naming the
// file, the place and the cause.
#pragma once

#include <functional>
#include <string>

#include "rootward/kube/documents.hpp"
#include "rootward/rollout/snapshot.hpp"

namespace rootward::cli {

// A long list comes as several, each with some of its items.
void each_document(const std::string& path, RepeatedKeys repeated,
                   const std::function<void(const Json&)>& visit);

// Returns whether some were manifests, which no cluster has seen.
bool add_saved_objects(const std::string& path, rollout::Snapshot& snapshot);

}  // namespace rootward::cli
