// The files that -f means, as kubectl finds them.
#pragma once

#include <string>
#include <vector>

namespace rootward::cli {

bool has_manifest_extension(const std::string& path);

// A folder stands for its .json, .yaml and .yml files, by name. Throws Error (BadInput).
std::vector<std::string> files_in(const std::vector<std::string>& paths, bool recursive);

}  // namespace rootward::cli
