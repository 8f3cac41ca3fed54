// The subcommands of `rootward`. Each takes the arguments after its name and returns the exit code;
// an Error that escapes is printed, and gives exit 2.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rootward/sdk/flags.hpp"

namespace rootward::cli {

int completion(const std::vector<std::string>& arguments);
int migrate(const std::vector<std::string>& arguments);
int init(const std::vector<std::string>& arguments);
int owners(const std::vector<std::string>& arguments);
int sidecar(const std::vector<std::string>& arguments);
int status(const std::vector<std::string>& arguments);
int uninstall(const std::vector<std::string>& arguments);

std::vector<FlagDescription> init_flags();
std::vector<FlagDescription> migrate_flags();
std::vector<FlagDescription> owners_flags();
std::vector<FlagDescription> sidecar_flags();
std::vector<FlagDescription> status_flags();
std::vector<FlagDescription> uninstall_flags();

struct Command {
  enum class Takes { Nothing, Objects, OneObject, Shell };

  std::string_view name;
  int (*run)(const std::vector<std::string>&);
  std::vector<FlagDescription> (*flags)() = nullptr;
  Takes takes = Takes::Nothing;  // besides flags
};

const std::vector<Command>& commands();

// Help or advice, with its commands as the user would type them: `kubectl rootward status` when we
// run as kubectl's plugin.
std::string as_invoked(std::string_view text);

}  // namespace rootward::cli
