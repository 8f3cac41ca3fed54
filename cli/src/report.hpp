// Verdicts as `rootward status` shows them, and its exit code. Pure functions.
#pragma once

#include <string>
#include <vector>

#include "rootward/rollout/verdict.hpp"

namespace rootward::cli {

using Verdicts = std::vector<rollout::Verdict>;

// Each is safe to print, and ends its last line.
std::string as_text(const rollout::Verdict& verdict);
std::string as_text(const Verdicts& verdicts);  // with a summary, if there are several
std::string as_json(const Verdicts& verdicts);

enum ExitCode { kComplete = 0, kFailed = 1, kTimedOut = 3, kNotFinished = 4 };

// `all_matched` is false if something that was asked for has no verdict.
ExitCode exit_code(const Verdicts& verdicts, bool all_matched);
// One for each rollout that gives exit 0 with Pods still to update.
std::vector<std::string> warnings_about(const Verdicts& verdicts);

}  // namespace rootward::cli
