#include "targets.hpp"

#include <algorithm>
#include <array>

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

std::string lowered(std::string_view text) {
  std::string out(text);
  for (char& c : out) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return out;
}

bool names(const std::string& word, const std::string& singular) {
  const std::pair<std::string_view, std::string_view> short_name{word, singular};
  return word == singular || word == singular + "s" ||
         ((singular.ends_with('s') || singular.ends_with('x') || singular.ends_with('h')) &&
          word == singular + "es") ||
         (singular.ends_with('y') && word == singular.substr(0, singular.size() - 1) + "ies") ||
         std::find(kShortNames.begin(), kShortNames.end(), short_name) != kShortNames.end();
}

[[noreturn]] void refuse_target(const std::string& argument, const std::string& cause) {
  throw Error(ErrorCode::BadInput, "invalid target \"" + argument + "\": " + cause);
}

Target target(const std::string& spelling, const std::string& name) {
  Target made{spelling, name};
  if (spelling.empty() || spelling.find(',') != std::string::npos) {
    refuse_target(made.text(), "write KIND/NAME, such as deployment/web");
  }
  for (const char* extension : {".yaml", ".yml", ".json"}) {
    if (spelling.ends_with(extension)) refuse_target(made.text(), "to read a file, use -f");
  }
  for (const Kind& kind : rollout::workload_kinds()) {
    if (spells(spelling, kind)) made.workload = kind;
  }
  return made;
}

}  // namespace

bool spells(std::string_view spelling, const Kind& kind) {
  const std::string text = lowered(spelling);
  const std::size_t dot = text.find('.');
  if (!names(text.substr(0, dot), lowered(kind.name()))) return false;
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
      refuse_target(argument, "write either KIND/NAME for each target, or one KIND and then names");
    }
    // An empty name, as from an unset variable, must not come to mean every workload.
    if (slash + 1 == argument.size() || slash != argument.rfind('/')) {
      refuse_target(argument, "write KIND/NAME, such as deployment/web");
    }
    if (slashed) targets.push_back(target(argument.substr(0, slash), argument.substr(slash + 1)));
  }
  if (slashed) return targets;

  std::vector<std::string> wanted(arguments.begin() + 1, arguments.end());
  if (wanted.empty()) wanted.emplace_back();
  const std::string& kinds = arguments.front();
  for (std::size_t start = 0; start <= kinds.size();) {
    const std::size_t end = std::min(kinds.find(',', start), kinds.size());
    for (const std::string& name : wanted) {
      targets.push_back(target(kinds.substr(start, end - start), name));
    }
    start = end + 1;
  }
  return targets;
}

}  // namespace rootward::cli
