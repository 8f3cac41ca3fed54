// Reading the files of `rootward status -f`.
#pragma once

#include <string>

#include "rootward/rollout/snapshot.hpp"

namespace rootward::cli {

// "-" is standard input. Throws Error (BadInput) with the file, the place and the cause.
void add_saved_objects(const std::string& path, rollout::Snapshot& snapshot);

}  // namespace rootward::cli
