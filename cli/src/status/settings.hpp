// The arguments of `rootward status`.
#pragma once

#include "rootward/sdk/flags.hpp"
#include "status/query.hpp"
#include "status/watch/watch.hpp"

namespace rootward::cli {

enum class Format { Text, Json, JsonLines, Junit };

struct Settings {
  Query query;
  std::vector<std::string> files;
  bool recursive = false;
  bool live = false;
  bool all_namespaces = false;
  Format format = Format::Text;
  bool watch = false;
  Duration timeout{};
  Patience patience;
  bool strict = false;
  int log_lines = 0;
  ConnectOptions connection;
};

// Empty once it has printed the help. Throws Error (BadInput).
std::optional<Settings> parse_status_arguments(const std::vector<std::string>& arguments);

}  // namespace rootward::cli
