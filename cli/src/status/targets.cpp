#include "status/targets.hpp"

#include "rootward/base/strings.hpp"
#include "rootward/kube/error.hpp"
#include "rootward/rollout/kinds.hpp"
#include "status/files/paths.hpp"

namespace rootward::cli {
namespace {

[[noreturn]] void throw_bad_target(const std::string& argument, const std::string& cause) {
  throw Error(ErrorCode::BadInput, "invalid target \"" + argument + "\": " + cause);
}

Target target(const std::string& spelling, const std::string& name) {
  Target made{spelling, name};
  if (spelling.empty() || spelling.find(',') != std::string::npos) {
    throw_bad_target(made.text(), "write KIND/NAME, such as deployment/web");
  }
  if (has_manifest_extension(spelling)) throw_bad_target(made.text(), "to read a file, use -f");
  made.kind = rollout::built_in_kind_named(spelling);
  made.may_own = !made.kind;
  made.may_delete_itself = made.kind == Kind("batch/v1", "Job");
  return made;
}

}  // namespace

bool Target::is_of(const Kind& other) const {
  return kind ? kind->same_as(other) : rollout::spells(spelling, other);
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
