// `rootward status`: its flags, and the order of its steps.
#include <condition_variable>
#include <iostream>
#include <mutex>
#include <thread>

#include "commands.hpp"
#include "report.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/sdk/flags.hpp"
#include "survey.hpp"

namespace rootward::cli {
namespace {

constexpr std::string_view kIntroduction =
    R"(Says of each rollout whether it is done, moving or stuck, and why.

Usage: rootward status [KIND/NAME...] [FLAGS]
       rootward status KIND[,KIND...] [NAME...] [FLAGS]

Kinds are spelled as for kubectl. A Deployment, StatefulSet, DaemonSet or ReplicaSet is judged
itself; any other kind means every workload under that owner. No target means every workload.

Examples:
  rootward status deploy/web sts/db
  rootward status -A -l team=shop -o json
  rootward status kafkas.example.com/events
  kubectl get deploy,sts,ds,rs,controllerrevisions,pods -o json | rootward status -f -

Flags:
)";

constexpr std::string_view kExitCodes = R"(
Exit codes; with several workloads, the first that applies:
  2  Wrong usage, unreadable input, or no access to the cluster
  1  failed
  3  timed_out
  4  Not finished, or nothing matched
  0  complete; also OnDelete and PartitionReached, each with a warning
)";

struct Settings {
  Query query;
  std::vector<std::string> files;
  bool all_namespaces = false;
  bool json = false;
  Duration timeout{};
  ConnectOptions connection;
};

[[noreturn]] void refuse(const std::string& value, const std::string& cause) {
  throw Error(ErrorCode::BadInput, "\"" + value + "\" " + cause);
}

void add_flags(Flags& flags, Settings& settings) {
  Query& query = settings.query;
  const auto read_namespace = [&](const std::string& name) {
    if (name.empty() || name.size() > 63 ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
      refuse(name, "is not a namespace's name");
    }
    query.namespaces.push_back(name);
  };
  const auto read_selector = [&](const std::string& text) {
    query.selector = LabelSelector::parse(text);
  };
  const auto read_output = [&](const std::string& format) {
    if (format != "text" && format != "json") refuse(format, "is not a format: use text or json");
    settings.json = format == "json";
  };
  const auto read_now = [&](const std::string& text) {
    query.now = parse_time(text);
    if (!query.now) refuse(text, "is not an RFC 3339 time, such as 2026-01-02T15:04:05Z");
  };

  flags.add_reader("namespace", read_namespace, "Where to look; may be repeated",
                   {'n', "NAME", "the context's; with -f, all"});
  flags.add("all-namespaces", settings.all_namespaces, "Look in every namespace", {'A'});
  flags.add_reader("selector", read_selector, "Only workloads with these labels",
                   {'l', "SELECTOR"});
  flags.add("filename", settings.files,
            "Judge saved JSON or YAML, with no cluster; - is standard input", {'f', "FILE"});
  flags.add_reader("now", read_now, "The instant at which to judge", {0, "RFC3339", "the present"});
  flags.add_reader("output", read_output, "text or json", {'o', "FORMAT", "text"});
  flags.add("timeout", settings.timeout, "Give up after this long", {0, "DURATION", "never"});
  flags.add("stop-at-kind", query.stop_at_kind, "Look for owners no higher than this kind",
            {0, "KIND"});
  add_connection_flags(flags, settings.connection);
}

Survey survey_in_time(const Client& client, const Query& query, Duration timeout) {
  if (timeout == Duration()) return survey_cluster(client, query);
  std::stop_source expiry;
  const std::jthread timer([&](const std::stop_token& done) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, done, timeout, [] { return false; });
    expiry.request_stop();
  });
  try {
    return survey_cluster(client.with_stop(expiry.get_token()), query);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Stopped) throw;
    throw Error(ErrorCode::Timeout, "the cluster at " + client.server() +
                                        " did not answer within --timeout " +
                                        format_duration(timeout));
  }
}

std::string scope_of(const Query& query) {
  std::string text = query.selector.empty() ? "" : " with the labels " + query.selector.text();
  const char* separator = " in namespace ";
  for (const std::string& ns : query.namespaces) {
    text += separator + ns;
    separator = " or ";
  }
  return text;
}

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& text : warnings) {
    std::cerr << "rootward: warning: " << printable(text) << '\n';
  }
}

}  // namespace

int status(const std::vector<std::string>& arguments) {
  Settings settings;
  Flags flags;
  add_flags(flags, settings);
  const auto targets = flags.parse(arguments);
  if (!targets) {
    std::cout << kIntroduction << flags.help() << kExitCodes;
    return 0;
  }
  Query& query = settings.query;
  query.targets = parse_targets(*targets);
  if (settings.all_namespaces) query.namespaces.clear();

  Survey survey;
  if (settings.files.empty()) {
    const Client client = Client::connect(settings.connection);
    if (query.namespaces.empty() && !settings.all_namespaces) {
      query.namespaces.push_back(client.default_namespace());
    }
    survey = survey_in_time(client, query, settings.timeout);
  } else {
    survey = survey_files(settings.files, query);
  }

  std::cout << (settings.json ? as_json(survey.verdicts) : as_text(survey.verdicts)) << std::flush;
  warn(survey.warnings);
  warn(warnings_about(survey.verdicts));
  for (const std::string& wanted : survey.unmatched) {
    std::cerr << "rootward: found no " << printable(wanted + scope_of(query)) << '\n';
  }
  return exit_code(survey.verdicts, survey.unmatched.empty());
}

}  // namespace rootward::cli
