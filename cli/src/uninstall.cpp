// `rootward uninstall`: deletes what no owner's deletion would take with it.
#include <iostream>

#include "commands.hpp"
#include "kubectl_flags.hpp"
#include "rootward/admission/server.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/sdk/flags.hpp"

namespace rootward::cli {
namespace {

constexpr std::string_view kUninstallHelp =
    R"(Deletes the webhook configurations, Service and Secret of a sidecar or operator. Delete its
workload first: a replica that still runs puts them back.

Usage: rootward uninstall NAME [FLAGS]

NAME is its --name, or else its workload's. To see every installation:
  kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations \
    -l app.kubernetes.io/managed-by=rootward -L rootward.io/name,rootward.io/namespace

Flags:
)";

struct UninstallSettings {
  ConnectOptions connection;
  admission::UninstallOptions options;

  Flags table() {
    Flags flags;
    flags.add("namespace", options.ns, "Where it ran", {'n', "NAME", "the context's"});
    flags.add("dry-run", options.dry_run, "Only say what would be deleted");
    add_kubectl_flags(flags, connection);
    return flags;
  }
};

}  // namespace

std::vector<FlagDescription> uninstall_flags() {
  return UninstallSettings().table().describe();
}

int uninstall(const std::vector<std::string>& arguments) {
  UninstallSettings settings;
  const Flags flags = settings.table();
  auto& [connection, options] = settings;
  const auto names = flags.parse(arguments);
  if (!names) {
    std::cout << as_invoked(kUninstallHelp) << flags.help();
    return 0;
  }
  if (names->size() != 1) {
    throw Error(ErrorCode::BadInput,
                as_invoked("uninstall takes one name, as in: rootward uninstall my-app"));
  }

  const Client client = Client::connect(connection);
  if (options.ns.empty()) options.ns = client.default_namespace();
  const std::vector<std::string> removed = admission::uninstall(client, names->front(), options);
  for (const std::string& object : removed) {
    std::cout << printable(object) << (options.dry_run ? " would be deleted\n" : " deleted\n");
  }
  if (removed.empty()) {
    std::cerr << "Nothing is left of " << printable(names->front()) << " in namespace "
              << options.ns << ".\n";
  }
  return 0;
}

}  // namespace rootward::cli
