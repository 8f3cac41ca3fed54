// `rootward migrate`: moves a custom kind's stored objects to its storage version.
#include "rootward/sdk/migrate.hpp"

#include <iostream>

#include "commands.hpp"
#include "kubectl_flags.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::cli {
namespace {

constexpr std::string_view kMigrateHelp =
    R"(Rewrites every object of a custom kind unchanged, so that it is stored in the storage version.
It then removes the other versions from status.storedVersions, and you can retire them. It is safe
while others write, and safe to run again. It exits 1 if an object cannot be rewritten.

Usage: rootward migrate CRD [FLAGS]

CRD is the whole name of the CustomResourceDefinition, such as websites.example.com.

Flags:
)";

struct MigrateSettings {
  ConnectOptions connection;
  MigrateOptions options;

  Flags table() {
    Flags flags;
    flags.add("settle", options.settle, "How long API servers get to adopt the storage version");
    flags.add("dry-run", options.dry_run, "Only check that each object can be rewritten");
    add_kubectl_flags(flags, connection);
    return flags;
  }
};

}  // namespace

std::vector<FlagDescription> migrate_flags() {
  return MigrateSettings().table().describe();
}

int migrate(const std::vector<std::string>& arguments) {
  MigrateSettings settings;
  const Flags flags = settings.table();
  auto& [connection, options] = settings;
  const auto names = flags.parse(arguments);
  if (!names) {
    std::cout << as_invoked(kMigrateHelp) << flags.help();
    return 0;
  }
  if (names->size() != 1) {
    throw Error(ErrorCode::BadInput,
                as_invoked("migrate takes one name, as in: rootward migrate websites.example.com"));
  }

  options.on_progress = [](std::size_t done, std::size_t total) {
    if (done % 500 == 0) std::cerr << done << " of " << total << " objects\n";
  };
  const Migration result = rootward::migrate(Client::connect(connection), names->front(), options);
  for (const std::string& failure : result.failures) std::cerr << printable(failure) << '\n';
  if (!result.failures.empty()) {
    std::cerr << result.failures.size() << " of " << result.objects
              << " objects cannot be rewritten. Correct them, and run this again.\n";
    return 1;
  }
  std::cout << "Every object of " << printable(names->front())
            << (options.dry_run ? " can be" : " is") << " stored as "
            << printable(result.storage_version) << " (" << result.objects << " in all).\n";
  return 0;
}

}  // namespace rootward::cli
