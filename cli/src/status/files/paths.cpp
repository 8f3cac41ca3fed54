#include "status/files/paths.hpp"

#include <algorithm>
#include <filesystem>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::cli {

bool has_manifest_extension(const std::string& path) {
  return path.ends_with(".yaml") || path.ends_with(".yml") || path.ends_with(".json");
}

std::vector<std::string> files_in(const std::vector<std::string>& paths, bool recursive) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (path.starts_with("https://") || path.starts_with("http://")) {
      throw bad_input("-f takes no URL: download it, and pipe it into `-f -`");
    }
    std::error_code error;
    if (path == "-" || !fs::is_directory(path, error)) {
      files.push_back(path);
      continue;
    }
    std::vector<std::string> found;
    for (fs::recursive_directory_iterator at(path, error), end; !error && at != end;
         at.increment(error)) {
      if (!recursive) at.disable_recursion_pending();
      if (std::error_code ignored; has_manifest_extension(at->path()) && !at->is_directory(ignored))
        found.push_back(at->path());
    }
    if (error)
      throw bad_input("cannot read the folder {}: {}", detail::in_quotes(path), error.message());
    if (found.empty()) {
      throw bad_input("the folder {} has no .json, .yaml or .yml file{}", detail::in_quotes(path),
                      recursive ? "" : "; pass -R to look in its subfolders");
    }
    std::ranges::sort(found);
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

}  // namespace rootward::cli
