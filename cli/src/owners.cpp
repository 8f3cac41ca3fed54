#include <iostream>

#include "commands.hpp"
#include "kubectl_flags.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/ownerref/walk.hpp"
#include "rootward/sdk/flags.hpp"

namespace rootward::cli {
namespace {

using ownerref::Chain;
using ownerref::Ending;
using ownerref::Link;

constexpr std::string_view kOwnersHelp =
    R"(Print the chain of controllers from an object to its root owner.

Usage: rootward owners KIND/NAME [FLAGS]
       rootward owners KIND NAME [FLAGS]

KIND is spelled as kubectl takes it. An owner that you may not read is shown as unverified, and ends
the chain; a warning then names the RBAC rule to add.

Examples:
  rootward owners pod/web-6d4b-x2k9p -n shop
  rootward owners sts db -o json    # the object first, the root last

Flags:
)";

Object find_target(const Client& client, const std::string& kind, const Key& key) {
  const auto resource = client.find_resource_named(kind);
  if (!resource) {
    throw Error(ErrorCode::NotServed, "this cluster has no kind \"" + kind +
                                          "\"; `kubectl api-resources` lists those that it has");
  }
  auto object = client.get(resource->kind, key, {.metadata_only = true});
  if (!object) {
    throw Error(ErrorCode::NotFound,
                "there is no " + resource->kind.name() + " \"" + key.name + "\"" +
                    (resource->namespaced ? " in namespace \"" + key.ns + "\"" : ""));
  }
  return std::move(*object);
}

Json chain_as_json(const Chain& chain) {
  Json links = Json::array();
  for (const Link& link : chain.links()) {
    links.push_back({{"apiVersion", link.kind().api_version()},
                     {"kind", link.kind().name()},
                     {"name", link.name()},
                     {"uid", link.uid()},
                     {"verified", link.verified()}});
  }
  return {{"chain", std::move(links)}};
}

std::string notes(const Chain& chain, const Link& link) {
  std::string text = printable(link.kind().api_version());
  if (&link == &chain.root() && chain.ending() == Ending::Root) text += ", root owner";
  if (&link == &chain.root() && chain.ending() != Ending::Root && link.controller()) {
    text += ", not followed to " + Link(*link.controller(), {}).text();
  }
  if (!link.verified()) text += ", unverified";
  if (link.deleting()) text += ", being deleted";
  return text;
}

// Owners stand above what they own.
std::string as_tree(const Chain& chain) {
  std::string text;
  std::string branch;
  for (auto link = chain.links().rbegin(); link != chain.links().rend(); ++link) {
    text += branch + link->text() + " (" + notes(chain, *link) + ")\n";
    branch = branch.empty() ? "└─ " : "   " + branch;
  }
  return text;
}

struct OwnersSettings {
  ConnectOptions connection;
  std::string ns;
  std::string output = "text";
  std::string stop_at_kind;

  Flags table() {
    Flags flags;
    flags.add("namespace", ns, "The object's namespace",
              {.letter = 'n', .value_name = "NAME", .default_text = "the context's"});
    flags.add("output", output, "text or json", {.letter = 'o', .value_name = "FORMAT"});
    flags.add("stop-at-kind", stop_at_kind, "End the chain at the first object of this kind",
              {.value_name = "KIND"});
    add_kubectl_flags(flags, connection);
    return flags;
  }
};

}  // namespace

std::vector<FlagDescription> owners_flags() {
  return OwnersSettings().table().describe();
}

int owners(const std::vector<std::string>& arguments) {
  OwnersSettings settings;
  const Flags flags = settings.table();
  auto& [connection, ns, output, stop_at_kind] = settings;

  auto words = flags.parse(arguments);
  if (!words) {
    std::cout << as_invoked(kOwnersHelp) << flags.help();
    return 0;
  }
  if (output != "text" && output != "json") {
    throw bad_input("--output is \"{}\"; use text or json", output);
  }
  if (words->size() == 1) {
    const std::string target = words->front();
    if (const auto slash = target.find('/'); slash != std::string::npos) {
      *words = {target.substr(0, slash), target.substr(slash + 1)};
    }
  }
  if (words->size() != 2 || words->front().empty() || words->back().empty() ||
      (words->front() + words->back()).find('/') != std::string::npos) {
    throw bad_input("owners takes one object, as KIND/NAME or KIND NAME, such as pod/web-0");
  }

  const Client client = Client::connect(connection);
  const Object target = find_target(client, words->front(),
                                    {ns.empty() ? client.default_namespace() : ns, words->back()});
  const Chain chain = ownerref::walk(
      client, target, {.stop_at_kind = ownerref::resolve_kind(client, stop_at_kind)});
  std::cout << (output == "json" ? chain_as_json(chain).dump(2) + "\n" : as_tree(chain));
  if (!chain.message().empty()) std::cerr << "warning: " << printable(chain.message()) << '\n';
  return 0;
}

}  // namespace rootward::cli
