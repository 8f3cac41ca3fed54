// Reading environment variables, files and the Pod's service account. Thread-safe.
#pragma once

#include <string>
#include <string_view>

namespace rootward::detail {

std::string environment(const char* name);  // empty if unset

// Throws Error (BadInput): "cannot read WHAT PATH: why".
std::string read_file(const std::string& path, std::string_view what,
                      std::size_t limit = std::size_t{16} << 20);

// The path of "token", "ca.crt" or "namespace"; ROOTWARD_SERVICE_ACCOUNT_DIR moves the folder.
std::string service_account_file(std::string_view name);

}  // namespace rootward::detail
