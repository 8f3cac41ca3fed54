#include "rootward/base/environment.hpp"

#include <fmt/core.h>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::detail {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string read_file(const std::string& path, std::string_view what, std::size_t limit) {
  const auto unreadable = [&](const std::string& why) {
    return bad_input("cannot read {} {}: {}", what, in_quotes(path), why);
  };
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw unreadable(std::generic_category().message(errno));

  std::string content;
  std::array<char, 16384> piece{};
  while (std::feof(file.get()) == 0) {
    const std::size_t size = std::fread(piece.data(), 1, piece.size(), file.get());
    if (std::ferror(file.get()) != 0) throw unreadable(std::generic_category().message(errno));
    content.append(piece.data(), size);
    if (content.size() > limit)
      throw unreadable(fmt::format("it is over the limit of {} bytes", limit));
  }
  return content;
}

std::string service_account_file(std::string_view name) {
  const std::string moved = environment("ROOTWARD_SERVICE_ACCOUNT_DIR");
  return fmt::format("{}/{}",
                     moved.empty() ? "/var/run/secrets/kubernetes.io/serviceaccount" : moved, name);
}

}  // namespace rootward::detail
