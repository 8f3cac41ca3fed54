#include <fmt/core.h>
#include "configurations.hpp"
#include "rootward/admission/server.hpp"
#include "webhook_impl.hpp"

namespace rootward::admission {

std::vector<std::string> uninstall(const Client& client, std::string_view name,
                                   const UninstallOptions& options) {
  const detail::Installation installation{
      std::string(name), options.ns.empty() ? client.default_namespace() : options.ns};
  detail::require(!name.empty(), "uninstalling needs the installation's name");
  check_namespace(installation.ns);
  std::vector<std::string> removed;
  // The configurations go first: without the rest, they would fail every call.
  for (const Kind& kind : {detail::kMutatingKind, detail::kValidatingKind, detail::kServiceKind,
                           detail::kSecretKind}) {
    Labels labels = installation.labels();
    // A placeholder lacks this one, and would block changes just the same.
    if (installation.key(kind).ns.empty()) labels.erase(managed::kManagedByLabel);
    std::vector<Object> found;
    client.list(kind, [&](const Object& object) { found.push_back(object); },
                {.ns = installation.key(kind).ns,
                 .label_selector = managed::labels_text(labels),
                 .metadata_only = true});
    for (const Object& object : found) {
      if (options.dry_run || client.remove(kind, object.key(), {.uid = object.uid()})) {
        removed.push_back(fmt::format("{}/{}", kind.name(), object.name()));
      }
    }
  }
  return removed;
}

}  // namespace rootward::admission
