#include <algorithm>
#include <cerrno>
#include <iostream>

#include "commands.hpp"
#include "completion/complete.hpp"
#include "rootward/kube/error.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/kube/version.hpp"

namespace {

using Arguments = std::vector<std::string>;
using rootward::cli::as_invoked;
using rootward::cli::Command;

constexpr int kExitUsage = 2;

int print_version(const Arguments&) {
  std::cout << "rootward " << rootward::version() << '\n';
  return 0;
}

constexpr std::string_view kHelp =
    R"(rootward says of every rollout whether it is done, moving or stuck, and why.

Usage: rootward COMMAND [ARGUMENTS]

Commands:
  status     Judge rollouts, in a cluster or from saved objects
  owners     Print the chain from an object to its root owner
  sidecar    Serve rollout gauges, and keep a metrics Service owned by our root owner
  migrate    Move a custom kind's stored objects to its storage version
  uninstall  Delete the webhook configurations that a sidecar or operator left
  init       Make a project for a new operator
  completion Print the script that completes these commands in bash, zsh or fish
  version    Print the version

`rootward COMMAND --help` gives each one's flags and examples.
)";

int run(Arguments arguments) {
  if (std::string_view(program_invocation_short_name) == "kubectl_complete-rootward") {
    return rootward::cli::complete(arguments);
  }
  if (arguments.empty()) {
    std::cerr << as_invoked(kHelp);
    return kExitUsage;
  }
  if (arguments.size() == 2 && arguments.front() == "help")
    arguments = {arguments.back(), "--help"};
  const std::string name = arguments.front();
  if (name == "help" || name == "-h" || name == "--help") {
    std::cout << as_invoked(kHelp);
    return 0;
  }
  if (name == "--version") return print_version({});
  if (name == "__complete")
    return rootward::cli::complete({arguments.begin() + 1, arguments.end()});
  for (const Command& command : rootward::cli::commands()) {
    if (command.name == name) return command.run({arguments.begin() + 1, arguments.end()});
  }
  throw rootward::Error(
      rootward::ErrorCode::BadInput,
      name.starts_with('-')
          ? as_invoked("flags go after the command, as in: rootward status ") + name
          : "unknown command \"" + name +
                "\". Use status, owners, sidecar, migrate, uninstall or init");
}

// An argument, or a server that quotes it, can make a name as long as it likes.
std::string with_long_names_cut(std::string_view message) {
  constexpr std::size_t kLongestWord = 500;
  std::string result;
  while (true) {
    const std::size_t space = message.find(' ');
    result += rootward::truncated(message.substr(0, space), kLongestWord);
    if (space == std::string_view::npos) return result;
    result += ' ';
    message.remove_prefix(space + 1);
  }
}

}  // namespace

const std::vector<Command>& rootward::cli::commands() {
  static const std::vector<Command> all{
      {"status", status, status_flags, Command::Takes::Objects},
      {"owners", owners, owners_flags, Command::Takes::OneObject},
      {"sidecar", sidecar, sidecar_flags},
      {"migrate", migrate, migrate_flags},
      {"uninstall", uninstall, uninstall_flags},
      {"init", init, init_flags},
      {"completion", completion, nullptr, Command::Takes::Shell},
      {"version", print_version},
  };
  return all;
}

std::string rootward::cli::as_invoked(std::string_view text) {
  std::string result(text);
  if (std::string_view(program_invocation_short_name) != "kubectl-rootward") return result;
  const auto prefix = [&result](std::string_view command) {
    constexpr std::string_view kKubectl = "kubectl ";
    const std::string words = std::string("rootward ").append(command);
    for (auto at = result.find(words); at != std::string::npos;
         at = result.find(words, at + kKubectl.size() + words.size())) {
      result.insert(at, kKubectl);
    }
  };
  prefix("COMMAND");
  for (const Command& command : commands()) prefix(command.name);
  return result;
}

int main(int argc, char** argv) try {
  const int code = run({argv + std::min(argc, 1), argv + argc});
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  return code;
} catch (const std::exception& error) {
  std::cerr << "rootward: " << rootward::printable(with_long_names_cut(error.what())) << '\n';
  return kExitUsage;
}
