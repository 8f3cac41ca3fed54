// Recognises what gets saved or pasted along with objects. Pure functions of a file's bytes, each
// of which returns the line, the cause and the fix.
#pragma once

#include <optional>
#include <string>

#include "rootward/kube/long_text.hpp"

namespace rootward::cli {

// kubectl's tables and errors, and Markdown. They may be valid YAML, so ask before parsing.
std::optional<std::string> text_for_people_in(const LongText& bytes);
// A valid file may have a line that looks like one, so ask only about a file that cannot be read.
std::optional<std::string> shell_prompt_in(const LongText& bytes);

}  // namespace rootward::cli
