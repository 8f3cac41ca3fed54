// The subcommands of `rootward`. Each takes the arguments after its name and returns the exit code;
// an Error that escapes is printed, and gives exit 2.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rootward::cli {

int owners(const std::vector<std::string>& arguments);
int sidecar(const std::vector<std::string>& arguments);
int status(const std::vector<std::string>& arguments);
int uninstall(const std::vector<std::string>& arguments);

// Help or advice, with its commands as the user would type them: `kubectl rootward status` when we
// run as kubectl's plugin.
std::string as_invoked(std::string_view text);

}  // namespace rootward::cli
