// `rootward status`: its flags, and the order of its steps.
#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "commands.hpp"
#include "kubectl_flags.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/sdk/flags.hpp"
#include "status/autoscalers.hpp"
#include "status/output/report.hpp"
#include "status/output/terminal.hpp"
#include "status/owner_generation.hpp"
#include "status/unjudged.hpp"
#include "status/watch/watch.hpp"

namespace rootward::cli {
namespace {

constexpr std::size_t kMostDiagnosed = 20;
constexpr auto kTimeToDiagnose = std::chrono::seconds(10);
constexpr auto kTimeAfterSignal = std::chrono::seconds(2);  // SIGKILL is on its way
constexpr int kUsualLogLines = 10;
constexpr int kMostLogLines = 10'000;

constexpr std::string_view kIntroduction =
    R"(Says of each rollout whether it is done, moving or stuck, and why.

Usage: rootward status [KIND/NAME...] [FLAGS]
       rootward status KIND[,KIND...] [NAME...] [FLAGS]

Kinds are spelled as for kubectl. A Deployment, StatefulSet, DaemonSet or ReplicaSet is judged
itself; any other kind means every workload under that owner. No target means every workload.

Examples:
  rootward status deploy/web sts/db
  rootward status --watch deploy/web --timeout 10m
  rootward status -A -l team=shop -o json
  rootward status kafkas.example.com/events
  kubectl get deploy,sts,ds,rs,controllerrevisions,pods,events -o json | rootward status -f -

Flags:
)";

constexpr std::string_view kExitCodes = R"(
Exit codes; with several workloads, the first that applies:
  2  Wrong usage, unreadable input, or no access to the cluster
  1  failed; also if what a watch followed was rolled back, replaced or deleted
  3  timed_out, or --timeout passed
  4  Not finished, or nothing matched
  0  complete; also OnDelete and PartitionReached, each with a warning, unless --strict
)";

struct Settings {
  Query query;
  std::vector<std::string> files;
  bool all_namespaces = false;
  bool json = false;
  bool watch = false;
  Duration timeout{};
  bool strict = false;
  int log_lines = output_is_private() ? kUsualLogLines : 0;
  ConnectOptions connection;
};

[[noreturn]] void throw_bad_value(const std::string& value, const std::string& cause) {
  throw Error(ErrorCode::BadInput, "\"" + value + "\" " + cause);
}

void add_flags(Flags& flags, Settings& settings) {
  Query& query = settings.query;
  const auto read_namespace = [&](const std::string& names) {
    for (const std::string_view ns : detail::split(names, ',')) {
      check_namespace(query.namespaces.emplace_back(ns));
    }
  };
  const auto read_files = [&](const std::string& paths) {
    std::error_code ignored;
    if (std::filesystem::exists(paths, ignored)) return settings.files.push_back(paths);
    for (const std::string_view path : detail::split(paths, ',')) settings.files.emplace_back(path);
  };
  const auto read_selector = [&](const std::string& text) {
    query.selector = LabelSelector::parse(text);
  };
  const auto read_output = [&](const std::string& format) {
    if (format != "text" && format != "json")
      throw_bad_value(format, "is not a format: use text or json");
    settings.json = format == "json";
  };
  const auto read_now = [&](const std::string& text) {
    query.now = parse_time(text);
    if (!query.now) throw_bad_value(text, "is not an RFC 3339 time, such as 2026-01-02T15:04:05Z");
  };
  const auto duration_into = [](std::optional<Duration>& limit) {
    return [&limit](const std::string& text) {
      limit = parse_duration(text);
      if (!limit) throw_bad_value(text, "is not a duration, such as 90s or 10m");
    };
  };

  flags.add_reader("namespace", read_namespace, "Where to look; may be repeated",
                   {'n', "NAME", "the context's; with -f, all"});
  flags.add("all-namespaces", settings.all_namespaces, "Look in every namespace", {'A'});
  flags.add_reader("selector", read_selector, "Only workloads with these labels",
                   {'l', "SELECTOR"});
  flags.add_reader("filename", read_files,
                   "Judge saved JSON or YAML, with no cluster; - is standard input", {'f', "FILE"});
  flags.add_reader("now", read_now, "The instant at which to judge", {0, "RFC3339", "the present"});
  flags.add_reader("output", read_output, "text or json", {'o', "FORMAT", "text"});
  flags.add("watch", settings.watch, "Follow them until all finish, or one fails", {'w'});
  flags.add("follow-latest", query.follow_latest,
            "With --watch: follow whatever revision is current, not the first");
  flags.add("strict", settings.strict, "Exit 4 for OnDelete and PartitionReached");
  flags.add("timeout", settings.timeout, "Give up after this long", {0, "DURATION", "never"});
  flags.add("health-check-timeout", query.judging.limits.health_check_timeout,
            "With --watch: how long a running Pod may take to become Ready",
            {0, "DURATION", "off"});
  flags.add("rollout-timeout", query.judging.limits.rollout_timeout,
            "With --watch: how long a rollout may take, from its own start",
            {0, "DURATION", "off"});
  flags.add_reader("stable-for", duration_into(query.judging.limits.stable_for),
                   "How long a new Pod must stay Ready, with no restart",
                   {0, "DURATION", "10s without a probe, else 0"});
  flags.add_reader("crash-loop-grace", duration_into(query.judging.limits.crash_loop_grace),
                   "How long a new Pod may keep crashing", {0, "DURATION", "until the fourth"});
  flags.add("log-lines", settings.log_lines,
            "Of a failing container's log; 0 leaves out all that its program printed",
            {0, "N", "10 on a terminal, else 0"});
  flags.add("stop-at-kind", query.stop_at_kind, "Look for owners no higher than this kind",
            {0, "KIND"});
  add_kubectl_flags(flags, settings.connection);
}

void check_together(const Settings& settings) {
  const rollout::Limits& limits = settings.query.judging.limits;
  if (settings.watch && (!settings.files.empty() || settings.query.now)) {
    throw_bad_value("--watch", "follows a cluster as it is now, so it takes neither -f nor --now");
  }
  if (!settings.watch && limits.health_check_timeout + limits.rollout_timeout > Duration()) {
    throw_bad_value(
        limits.rollout_timeout > Duration() ? "--rollout-timeout" : "--health-check-timeout",
        "needs --watch");
  }
  if (!settings.watch && settings.query.follow_latest)
    throw_bad_value("--follow-latest", "needs --watch");
  if (settings.log_lines < 0 || settings.log_lines > kMostLogLines) {
    throw_bad_value("--log-lines", "must be from 0 to " + std::to_string(kMostLogLines));
  }
}

// As from `-f *.yaml`, where the shell puts all but the first among the targets.
void check_no_target_is_a_file(const std::vector<std::string>& targets) {
  for (const std::string& word : targets) {
    std::error_code ignored;
    const std::filesystem::path path(word);
    const bool named_as_file =
        path.extension() == ".yaml" || path.extension() == ".yml" || path.extension() == ".json";
    if (word == "-" || named_as_file || std::filesystem::is_regular_file(path, ignored)) {
      throw_bad_value(truncated(word, 200),
                      "looks like a file, but -f takes only one: give each file its own -f");
    }
  }
}

// What a cluster-scoped owner owns may be in any namespace.
bool names_only_cluster_scoped_owners(const Client& client, const Query& query) {
  const OwnerKinds owners = owner_kinds(client, query);
  return !owners.empty() &&
         std::all_of(query.targets.begin(), query.targets.end(), [&](const Target& target) {
           return !target.workload && !owners.at(target.spelling).namespaced;
         });
}

Answer look_once(const Client& client, const Query& query) {
  const OwnerLag lag = owner_lag(client, query, owner_kinds(client, query));
  Answer seen{survey_cluster(client, query)};
  for (const std::string& what : lag.awaited) seen.awaited.push_back("waiting for " + what);
  check_namespaces(client, query, seen.survey);
  const Lines pods = awaited_pods(autoscaler_floors(client, query), seen.survey.verdicts);
  seen.awaited.insert(seen.awaited.end(), pods.begin(), pods.end());
  for (const Lines& more : {lag.warnings, warnings_of_jobs(client, query)}) {
    seen.survey.warnings.insert(seen.survey.warnings.end(), more.begin(), more.end());
  }
  return seen;
}

// It fills in the default namespace, which may take discovery.
Answer look_in_time(const Client& client, Settings& settings) {
  const Deadline deadline(settings.timeout);
  const Client limited = client.with_stop(deadline.token());
  try {
    if (settings.query.namespaces.empty() && !settings.all_namespaces &&
        !names_only_cluster_scoped_owners(limited, settings.query)) {
      settings.query.namespaces.push_back(client.default_namespace());
    }
    if (!settings.watch) return look_once(limited, settings.query);
    catch_signals();
    return watch_until_answered(limited, settings.query,
                                settings.json ? STDERR_FILENO : STDOUT_FILENO);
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

void complain(const std::string& text) {
  std::cerr << "rootward: " << printable(text) << '\n';
}

}  // namespace

int status(const std::vector<std::string>& arguments) {
  Settings settings;
  Flags flags;
  add_flags(flags, settings);
  const auto targets = flags.parse(arguments);
  if (!targets) {
    std::cout << as_invoked(kIntroduction) << flags.help() << kExitCodes;
    return 0;
  }
  check_together(settings);
  Query& query = settings.query;
  if (!settings.files.empty()) check_no_target_is_a_file(*targets);
  query.targets = parse_targets(*targets);
  if (settings.all_namespaces) query.namespaces.clear();

  Answer seen;
  Diagnoses diagnoses;
  if (settings.files.empty()) {
    const Client client = Client::connect(settings.connection);
    seen = look_in_time(client, settings);
    if (interrupted_by_person()) die_if_signalled();
    diagnoses = diagnose(client, settings, seen);
  } else {
    seen.survey = survey_files(settings.files, query);
  }

  const Survey& survey = seen.survey;
  const Output output = settings.log_lines > 0 ? Output::Shown : Output::Hidden;
  std::cout << (settings.json ? as_json : as_text)(survey.verdicts, diagnoses, output)
            << std::flush;
  warn(survey.warnings);
  const Lines half_done = warnings_about(survey.verdicts);
  warn(half_done);
  for (const std::string& wanted : survey.unmatched)
    complain("found no " + wanted + scope_of(query));
  const ExitCode code =
      exit_code(survey.verdicts, survey.unmatched.empty() && seen.awaited.empty() &&
                                     (!settings.strict || half_done.empty()));
  if (!seen.cut_short || signalled()) {
    for (const std::string& note : seen.awaited) complain(note);
    if (seen.cut_short) complain("a signal ended the watch before it had an answer");
    die_if_signalled();
    return code;
  }
  std::string expiry = "--timeout " + format_duration(settings.timeout) + " passed";
  for (const std::string& note : seen.awaited) expiry += "; " + note;
  complain(expiry);
  return code == kFailed ? kFailed : kTimedOut;
}

}  // namespace rootward::cli
