// What has been typed after a command's name, read as far as it makes sense. Pure.
#pragma once

#include <span>

#include "rootward/sdk/flags.hpp"

namespace rootward::cli {

struct TypedLine {
  std::vector<std::pair<std::string, std::string>> flags;  // by long name, with their values
  std::vector<std::string> targets;
  std::string word;                     // the one to complete, without any "--flag="
  std::optional<FlagDescription> flag;  // whose value that is
  std::string attached;                 // "-o", if the value follows that with no "="
  bool wants_flag = false;
};

// The last of `words` is the one to complete.
TypedLine read_typed_line(std::span<const std::string> words,
                          const std::vector<FlagDescription>& table);

}  // namespace rootward::cli
