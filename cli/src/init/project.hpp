// The files of a new operator. Pure.
#pragma once

#include <map>
#include <string>

namespace rootward::cli {

struct ProjectNames {
  std::string name{};
  std::string group{};
  std::string kind{};
};

// Each file's text by its path. Throws Error (BadInput) for a name that would not work.
std::map<std::string, std::string> project_files(const ProjectNames& names);

}  // namespace rootward::cli
