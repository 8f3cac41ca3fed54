#include "status/settings.hpp"

#include <filesystem>
#include <iostream>
#include <map>

#include "commands.hpp"
#include "kubectl_flags.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/rollout/kinds.hpp"
#include "status/files/paths.hpp"
#include "status/output/terminal.hpp"

namespace rootward::cli {
namespace {

constexpr int kUsualLogLines = 10;
constexpr int kMostLogLines = 10'000;

constexpr std::string_view kIntroduction =
    R"(Says of each object of a release whether it is done, moving or stuck, and why.

Usage: rootward status [KIND/NAME...] [FLAGS]
       rootward status KIND[,KIND...] [NAME...] [FLAGS]

Kinds are spelled as for kubectl. A custom resource is judged with the workloads beneath it. With
no target, it judges what the namespace holds.

Examples:
  helm get manifest shop | rootward status --watch -f -
  rootward status --watch deploy/web job/migrate --timeout 10m
  rootward status -A -l team=shop -o json
  rootward status kafkas.example.com/events
  kubectl get deploy,sts,ds,rs,controllerrevisions,pods,events -o json | rootward status -f -

Flags:
)";

constexpr std::string_view kExitCodes = R"(
Exit codes; with several objects, the first that applies:
  2  Wrong usage, unreadable input, or no access to the cluster
  1  failed; also if what a watch followed was rolled back, replaced or deleted
  3  timed_out, or --timeout passed
  4  Not finished, not understood, or nothing matched
  0  complete; also OnDelete and PartitionReached, each with a warning, unless --strict
)";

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
    const std::map<std::string, Format> formats{{"text", Format::Text},
                                                {"json", Format::Json},
                                                {"jsonl", Format::JsonLines},
                                                {"junit", Format::Junit}};
    if (!formats.contains(format))
      throw_bad_value(format, "is not a format: use text, json, jsonl or junit");
    settings.format = formats.at(format);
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
  flags.add_reader("selector", read_selector, "Only objects with these labels", {'l', "SELECTOR"});
  flags.add_reader("filename", read_files, "A file or folder of JSON or YAML; - is standard input",
                   {'f', "FILE"});
  flags.add("recursive", settings.recursive, "With -f: also read subfolders", {'R'});
  flags.add("live", settings.live,
            "With -f: the files name the objects, and the cluster has their state");
  flags.add_reader("now", read_now, "The instant at which to judge", {0, "RFC3339", "the present"});
  flags.add_reader("output", read_output, "text, json, jsonl or junit", {'o', "FORMAT", "text"});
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
}

void add_release_flags(Flags& flags, Settings& settings) {
  Query& query = settings.query;
  const auto read_skip = [&](const std::string& text) {
    for (const std::string_view one : detail::split(text, ',')) {
      for (Target& skip : parse_targets({std::string(one)})) query.skips.push_back(std::move(skip));
    }
  };
  const auto rule_for = [&](auto test) {
    return [&query, test](const std::string& text) {
      query.rules.push_back(rollout::StatusRule::parse(text, test));
    };
  };
  flags.add_reader("skip", read_skip, "Leave these out; may be repeated", {0, "KIND[/NAME]"});
  flags.add_reader("ready-when", rule_for(&rollout::StatusRule::ready_when),
                   "When a kind is complete; TEST is as for `kubectl wait --for`",
                   {0, "KIND:TEST"});
  flags.add_reader("failed-when", rule_for(&rollout::StatusRule::failed_when), "When it has failed",
                   {0, "KIND:TEST"});
  flags.add("dependency-timeout", settings.patience.dependencies,
            "With --watch: how long a crash is put down to others that are still starting",
            {0, "DURATION"});
}

void check_together(const Settings& settings) {
  const rollout::Limits& limits = settings.query.judging.limits;
  if (settings.watch && settings.query.now) {
    throw_bad_value("--watch", "follows a cluster as it is now, so it takes no --now");
  }
  if (settings.files.empty() && (settings.live || settings.recursive)) {
    throw_bad_value(settings.live ? "--live" : "--recursive", "needs -f");
  }
  if (!settings.files.empty() && (settings.live || settings.watch) &&
      settings.query.namespaces.size() > 1) {
    throw_bad_value("--namespace", "is for the manifests that name none, so give only one");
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
    if (word == "-" || has_manifest_extension(word) ||
        std::filesystem::is_regular_file(word, ignored)) {
      throw_bad_value(truncated(word, 200),
                      "looks like a file, but -f takes only one: give each file its own -f");
    }
  }
}

Flags flags_for(Settings& settings) {
  Flags flags;
  add_flags(flags, settings);
  add_release_flags(flags, settings);
  add_kubectl_flags(flags, settings.connection);
  return flags;
}

}  // namespace

std::vector<FlagDescription> status_flags() {
  Settings unused;
  return flags_for(unused).describe();
}

std::optional<Settings> parse_status_arguments(const std::vector<std::string>& arguments) {
  Settings settings;
  settings.log_lines = output_is_private() ? kUsualLogLines : 0;
  const Flags flags = flags_for(settings);
  const auto targets = flags.parse(arguments);
  if (!targets) {
    std::cout << as_invoked(kIntroduction) << flags.help() << kExitCodes;
    return {};
  }
  check_together(settings);
  Query& query = settings.query;
  query.saved = !settings.files.empty() && !settings.live && !settings.watch;
  if (!settings.files.empty()) check_no_target_is_a_file(*targets);
  if (!settings.files.empty() && !query.saved && !targets->empty()) {
    throw_bad_value(
        truncated(targets->front(), 200),
        "is a target, but here the files name the objects. Narrow them with -l or --skip");
  }
  query.targets = parse_targets(*targets);
  if (settings.all_namespaces) query.namespaces.clear();
  settings.files = files_in(settings.files, settings.recursive);
  return settings;
}

}  // namespace rootward::cli
