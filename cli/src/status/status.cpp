// `rootward status`: the order of its steps.
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "commands.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/wording.hpp"
#include "rootward/kube/text.hpp"
#include "status/autoscalers.hpp"
#include "status/choose.hpp"
#include "status/files/manifests.hpp"
#include "status/output/for_programs.hpp"
#include "status/output/terminal.hpp"
#include "status/owner_generation.hpp"
#include "status/resolve.hpp"
#include "status/settings.hpp"

namespace rootward::cli {
namespace {

constexpr std::size_t kMostDiagnosed = 20;
constexpr auto kTimeToDiagnose = std::chrono::seconds(10);
constexpr auto kTimeAfterSignal = std::chrono::seconds(2);  // SIGKILL is on its way

// Before anything is read, so that one may skip what one may not read.
Lines drop_skipped_targets(Query& query) {
  const TargetIndex skips(query.skips);
  Lines skipped;
  std::erase_if(query.targets, [&](const Target& target) {
    if (!target.kind || skips.naming(*target.kind, {"", target.name}).empty()) return false;
    skipped.push_back(target.text());
    return true;
  });
  if (skipped.empty()) return {};
  if (query.targets.empty()) throw bad_input("--skip leaves nothing to judge");
  return {"skipped: " + detail::list_first(10, skipped)};
}

// Fills in the query's targets, kinds and namespaces, and returns warnings.
Lines prepare(const Client& client, Settings& settings) {
  Query& query = settings.query;
  Lines warnings;
  const auto keep = [&](const Lines& more) {
    warnings.insert(warnings.end(), more.begin(), more.end());
  };
  keep(drop_skipped_targets(query));
  keep(resolve_kinds(client, query));
  keep(drop_skipped_targets(query));
  // What a cluster-scoped owner owns may be in any namespace.
  const auto is_global_owner = [](const Target& target) {
    return target.may_own && !target.namespaced;
  };
  if (query.namespaces.empty() && !settings.all_namespaces &&
      (query.targets.empty() || !std::ranges::all_of(query.targets, is_global_owner))) {
    query.namespaces.push_back(client.default_namespace());
  }
  if (query.targets.empty()) keep(find_kinds_in_scope(client, query));
  return warnings;
}

Answer look_once(const Client& client, const Query& query) {
  const OwnerLag lag = owner_lag(client, query);
  Answer seen{survey_cluster(client, query)};
  for (const std::string& what : lag.awaited) seen.awaited.push_back("waiting for " + what);
  check_namespaces(client, query, seen.survey);
  const Lines pods = awaited_pods(autoscaler_floors(client, query), seen.survey.verdicts);
  seen.awaited.insert(seen.awaited.end(), pods.begin(), pods.end());
  return seen;
}

void print_json(const std::string& text) {
  std::cout << without_ci_commands(text, "\\u0023") << std::flush;
}

Answer look_in_time(const Client& client, Settings& settings, JsonLines& lines) {
  Query& query = settings.query;
  if (!settings.files.empty()) {
    warn(read_manifests(settings.files,
                        query.namespaces.empty() ? client.default_namespace()
                                                 : std::string(query.namespaces.front()),
                        query));
  }
  const Deadline deadline(settings.timeout);
  const Client limited = client.with_stop(deadline.token());
  try {
    warn(prepare(limited, settings));
    if (!settings.watch) return look_once(limited, query);
    catch_signals();
    return watch_until_answered(limited, query,
                                settings.format == Format::Text ? STDOUT_FILENO : STDERR_FILENO,
                                settings.patience, [&](const Verdicts& verdicts) {
                                  if (settings.format == Format::JsonLines)
                                    print_json(lines.update(verdicts));
                                });
  } catch (const Error& error) {
    die_if_signalled();
    if (error.code() != ErrorCode::Stopped) throw;
    throw Error(ErrorCode::Timeout, "the cluster at " + client.server() +
                                        " did not answer within --timeout " +
                                        format_duration(settings.timeout));
  }
}

// A verdict blames no Pod until a clock runs out, so this judges them as if one just had.
Verdicts as_if_timed_out(const Client& client, Query query) {
  query.judging.limits.rollout_timeout = Duration(1);
  query.judging.observed_start = std::chrono::system_clock::now() - Duration(1);
  query.judging.active = true;
  return survey_cluster(client, query).verdicts;
}

// The verdicts are in, so nothing here may fail the command or keep it for long.
Diagnoses diagnose(const Client& client, const Settings& settings, const Answer& seen) {
  const Deadline deadline(signalled() ? kTimeAfterSignal : kTimeToDiagnose);
  const Client limited = client.with_stop(deadline.token());
  const auto lines = static_cast<std::size_t>(settings.log_lines);
  const rollout::DiagnoseOptions options{settings.log_lines,
                                         std::max<std::size_t>(lines, 20) * 400};
  Diagnoses diagnoses;
  try {
    const Verdicts verdicts =
        seen.cut_short ? as_if_timed_out(limited, settings.query) : seen.survey.verdicts;
    for (const rollout::Verdict& verdict : verdicts) {
      if (rollout::findings(verdict).empty()) continue;
      if (diagnoses.size() == kMostDiagnosed) {
        warn({"Events and logs are shown for the first " + std::to_string(kMostDiagnosed) +
              " workloads; name another to see its own"});
        break;
      }
      diagnoses.emplace(identity(verdict), rollout::diagnose(limited, verdict, options));
    }
  } catch (const Error& error) {
    warn({std::string("some Events and logs are missing: ") +
          (error.code() == ErrorCode::Stopped ? "the cluster did not answer in time"
                                              : error.what())});
  }
  return diagnoses;
}

std::string scope_of(const Query& query) {
  std::string text = query.selector.empty() ? "" : " with the labels " + query.selector.text();
  if (query.namespaces.empty()) return text;
  return text + " in namespace " + detail::join(query.namespaces, " or ");
}

// Why the answer is not a success, besides the verdicts.
Lines complaints_about(const Answer& seen, const Settings& settings) {
  Lines complaints;
  for (const std::string& wanted : seen.survey.unmatched)
    complaints.push_back("found no " + wanted + scope_of(settings.query));
  if (seen.cut_short && !signalled()) {
    complaints.push_back("--timeout " + format_duration(settings.timeout) + " passed");
    for (const std::string& note : seen.awaited) complaints.back() += "; " + note;
    return complaints;
  }
  complaints.insert(complaints.end(), seen.awaited.begin(), seen.awaited.end());
  if (seen.cut_short) complaints.emplace_back("a signal ended the watch before it had an answer");
  return complaints;
}

Output output_of(const Settings& settings) {
  return settings.log_lines > 0 ? Output::Shown : Output::Hidden;
}

void print_report(const Verdicts& verdicts, const Diagnoses& diagnoses,
                  const Conclusion& conclusion, const Settings& settings, JsonLines& lines) {
  const Output output = output_of(settings);
  if (settings.format == Format::Text)
    std::cout << without_ci_commands(as_text(verdicts, diagnoses, output));
  if (settings.format == Format::Junit)
    std::cout << without_ci_commands(as_junit(verdicts, diagnoses, output, conclusion), "&#35;");
  if (settings.format == Format::Json) print_json(as_json(verdicts, diagnoses, output));
  if (settings.format == Format::JsonLines) print_json(lines.update(verdicts, diagnoses));
  std::cout << std::flush;
  if (!is_github_actions()) return;
  (settings.format == Format::Text ? std::cout : std::cerr)
      << as_github_annotations(verdicts, diagnoses, conclusion) << std::flush;
}

}  // namespace

int status(const std::vector<std::string>& arguments) {
  const auto started = std::chrono::steady_clock::now();
  std::optional<Settings> settings = parse_status_arguments(arguments);
  if (!settings) return 0;

  JsonLines lines(output_of(*settings));
  Answer seen;
  Diagnoses diagnoses;
  if (settings->query.saved) {
    seen.survey = survey_files(settings->files, settings->query);
  } else {
    const Client client = Client::connect(settings->connection);
    seen = look_in_time(client, *settings, lines);
    if (interrupted_by_person()) die_if_signalled();
    diagnoses = diagnose(client, *settings, seen);
  }

  const Verdicts& verdicts = seen.survey.verdicts;
  const Conclusion conclusion{
      settings->strict, complaints_about(seen, *settings),
      std::chrono::floor<Duration>(std::chrono::steady_clock::now() - started)};
  print_report(verdicts, diagnoses, conclusion, *settings, lines);
  warn(seen.survey.warnings);
  const Lines half_done = warnings_about(verdicts);
  warn(half_done);
  for (const std::string& complaint : conclusion.complaints)
    std::cerr << without_ci_commands("rootward: " + printable(complaint) + "\n");
  die_if_signalled();
  const ExitCode code = exit_code(
      verdicts, conclusion.complaints.empty() && (!settings->strict || half_done.empty()));
  return seen.cut_short && code != kFailed ? kTimedOut : code;
}

}  // namespace rootward::cli
