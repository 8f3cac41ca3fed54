// Verdicts as `rootward status` shows them, and its exit code. Pure functions.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "rootward/rollout/diagnosis.hpp"

namespace rootward::cli {

using Lines = std::vector<std::string>;
using Verdicts = std::vector<rollout::Verdict>;
using Identity = std::tuple<std::string, std::string, std::string>;  // namespace, kind and name
using Diagnoses = std::map<Identity, std::vector<rollout::Finding>>;

Identity identity(const Kind& kind, const Key& key);
Identity identity(const rollout::Verdict& verdict);
std::string title(const rollout::Verdict& verdict);        // "Deployment shop/web"
std::string short_title(const rollout::Verdict& verdict);  // "Deployment/web"

// A verdict that `diagnoses` lacks has what its own objects tell.
std::vector<rollout::Finding> findings_of(const rollout::Verdict& verdict,
                                          const Diagnoses& diagnoses);
// The likeliest first cause leads, and what is complete comes last.
std::vector<const rollout::Verdict*> in_order_of_cause(const Verdicts& verdicts);

enum class Output { Hidden, Shown };  // what the Pods' own programs printed
// It is safe to print, and ends its last line.
std::string as_text(const Verdicts& verdicts, const Diagnoses& diagnoses, Output output);

bool is_stuck(const rollout::Verdict& verdict);  // failed or timed out
bool is_success(const rollout::Verdict& verdict, bool strict);

enum ExitCode { kComplete = 0, kFailed = 1, kTimedOut = 3, kNotFinished = 4 };

// `all_matched` is false if something that was asked for has no verdict.
ExitCode exit_code(const Verdicts& verdicts, bool all_matched);
// One for each rollout that waits for a person, with Pods still to update.
std::vector<std::string> warnings_about(const Verdicts& verdicts);

}  // namespace rootward::cli
