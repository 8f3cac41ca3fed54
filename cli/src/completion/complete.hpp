// Answers a shell's request for completions, in the form that kubectl asks of its plugins: a line
// for each candidate, perhaps with a tab and a description, and then ":" and a directive's number.
#pragma once

#include <string>
#include <vector>

namespace rootward::cli {

// `words` follow the program's name, and the last is the one to complete. It prints no error, and
// may end the process if the cluster is slow.
int complete(std::vector<std::string> words);

}  // namespace rootward::cli
