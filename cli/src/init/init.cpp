// `rootward init`: makes the folder of a new operator.
#include <sys/stat.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "commands.hpp"
#include "project.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/sdk/flags.hpp"

namespace rootward::cli {
namespace {

constexpr std::string_view kInitHelp =
    R"(Makes the folder NAME: a CMake project for a typed operator, with a test and a Dockerfile. Its
program and its target are called NAME too.

Usage: rootward init NAME --group GROUP --kind KIND

Example:
  rootward init websites --group example.com --kind Website

Flags:
)";

void write_project(const std::filesystem::path& folder,
                   const std::map<std::string, std::string>& files) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on files is an error, which we clean up after
  // This fails if anything has that name, so the folder that we may remove below is our own.
  if (mkdir(folder.c_str(), 0777) != 0) {
    if (errno == EEXIST) {
      throw bad_input("{} exists already. Choose another name, or move it away", folder.string());
    }
    throw bad_input("cannot make the folder {}: {}", folder.string(),
                    std::generic_category().message(errno));
  }
  try {
    for (const auto& [name, text] : files) {
      const std::filesystem::path path = folder / name;
      std::filesystem::create_directories(path.parent_path());
      std::ofstream file(path);
      file << text;
      file.close();
      if (file) continue;
      throw bad_input("cannot write {}: {}", path.string(), std::generic_category().message(errno));
    }
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    throw;
  }
}

Flags init_table(ProjectNames& names) {
  Flags flags;
  flags.add("group", names.group, "The API group: a domain of your own", {0, "GROUP"});
  flags.add("kind", names.kind, "The kind that it reconciles", {0, "KIND"});
  return flags;
}

}  // namespace

std::vector<FlagDescription> init_flags() {
  ProjectNames unused;
  return init_table(unused).describe();
}

int init(const std::vector<std::string>& arguments) {
  ProjectNames names;
  const Flags flags = init_table(names);
  const auto others = flags.parse(arguments);
  if (!others) {
    std::cout << as_invoked(kInitHelp) << flags.help();
    return 0;
  }
  if (others->size() != 1 || names.group.empty() || names.kind.empty()) {
    throw Error(ErrorCode::BadInput,
                as_invoked("init takes one name, a group and a kind, as in: "
                           "rootward init websites --group example.com --kind Website"));
  }
  names.name = others->front();
  write_project(names.name, project_files(names));
  std::cout << fmt::format(
      "Made {0}. To build and test it:\n"
      "  cmake -S {0} -B {0}/build\n"
      "  cmake --build {0}/build\n"
      "  ctest --test-dir {0}/build\n"
      "{0}/README.md says how to run and deploy it.\n",
      names.name);
  return 0;
}

}  // namespace rootward::cli
