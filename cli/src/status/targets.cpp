#include "status/targets.hpp"

#include <algorithm>
#include <array>

#include "rootward/base/strings.hpp"
#include "rootward/kube/error.hpp"
#include "rootward/rollout/snapshot.hpp"

namespace rootward::cli {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kShortNames{{
    {"deploy", "deployment"},
    {"sts", "statefulset"},
    {"ds", "daemonset"},
    {"rs", "replicaset"},
    {"cj", "cronjob"},
    {"dc", "deploymentconfig"},
    {"ns", "namespace"},
    {"rc", "replicationcontroller"},
}};

bool names(const std::string& word, const std::string& singular) {
  const std::pair<std::string_view, std::string_view> short_name{word, singular};
  return word == singular || word == singular + "s" ||
         ((singular.ends_with('s') || singular.ends_with('x') || singular.ends_with('h')) &&
          word == singular + "es") ||
         (singular.ends_with('y') && word == singular.substr(0, singular.size() - 1) + "ies") ||
         std::find(kShortNames.begin(), kShortNames.end(), short_name) != kShortNames.end();
}

[[noreturn]] void throw_bad_target(const std::string& argument, const std::string& cause) {
  throw Error(ErrorCode::BadInput, "invalid target \"" + argument + "\": " + cause);
}

Target target(const std::string& spelling, const std::string& name) {
  Target made{spelling, name};
  if (spelling.empty() || spelling.find(',') != std::string::npos) {
    throw_bad_target(made.text(), "write KIND/NAME, such as deployment/web");
  }
  for (const char* extension : {".yaml", ".yml", ".json"}) {
    if (spelling.ends_with(extension)) throw_bad_target(made.text(), "to read a file, use -f");
  }
  for (const Kind& kind : rollout::workload_kinds()) {
    if (spells(spelling, kind)) made.workload = kind;
  }
  return made;
}

}  // namespace

bool spells(std::string_view spelling, const Kind& kind) {
  const std::string text = detail::lowercase(spelling);
  const std::size_t dot = text.find('.');
  if (!names(text.substr(0, dot), detail::lowercase(kind.name()))) return false;
  if (dot == std::string::npos) return true;
  const std::string rest = text.substr(dot + 1);
  const std::string group(kind.group());
  return rest == group || rest == std::string(kind.version()) + "." + group;
}

std::vector<Target> parse_targets(const std::vector<std::string>& arguments) {
  std::vector<Target> targets;
  if (arguments.empty()) return targets;
  const bool slashed = arguments.front().find('/') != std::string::npos;
  for (const std::string& argument : arguments) {
    const std::size_t slash = argument.find('/');
    if ((slash != std::string::npos) != slashed) {
      throw_bad_target(argument,
                       "write either KIND/NAME for each target, or one KIND and then names");
    }
    // An empty name, as from an unset variable, must not come to mean every workload.
    if (slash + 1 == argument.size() || slash != argument.rfind('/')) {
      throw_bad_target(argument, "write KIND/NAME, such as deployment/web");
    }
    if (slashed) targets.push_back(target(argument.substr(0, slash), argument.substr(slash + 1)));
  }
  if (slashed) return targets;

  std::vector<std::string> wanted(arguments.begin() + 1, arguments.end());
  if (wanted.empty()) wanted.emplace_back();
  for (const std::string_view kind : detail::split(arguments.front(), ',')) {
    for (const std::string& name : wanted) targets.push_back(target(std::string(kind), name));
  }
  return targets;
}

}  // namespace rootward::cli
