#include "resource_call.hpp"

#include <fmt/core.h>
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/text.hpp"
#include "wire/protobuf.hpp"

namespace rootward::detail {
namespace {

// Escaping is not enough: the server unescapes the path before it routes.
std::string segment(std::string_view text, std::string_view what) {
  if (text == "." || text == ".." || text.find_first_of("/%") != std::string_view::npos) {
    throw bad_input(R"({} cannot be a {}: it must not be "." or "..", or hold "/" or "%")",
                    in_quotes(text), what);
  }
  return "/" + http::percent_encode(text);
}

}  // namespace

ResourceCall::ResourceCall(const Client& client, std::string_view verb,
                           std::vector<std::string> rights, const ResourcePath& path)
    : Call(ClientAccess::new_call(client)),
      session_(ClientAccess::session(client)),
      protobuf_(ClientAccess::protobuf(client)) {
  kind = path.kind;
  if (kind.name().empty() || kind.version().empty()) {
    throw bad_input("cannot {} an object with no apiVersion or kind", verb);
  }
  const std::optional<ApiResource> resource = session_.discovery().exact(client, kind);
  if (!resource) {
    const std::optional<Kind> meant = session_.discovery().similar(client, kind);
    const std::string advice =
        meant ? fmt::format("Did you mean {} in {}? If not,", printable(meant->name()),
                            printable(meant->api_version()))
              : "Check the spelling, or";
    throw Error(ErrorCode::NotServed,
                fmt::format("cannot {} {}: the cluster serves no such kind in {}. {} install its "
                            "CustomResourceDefinition",
                            verb, printable(kind.name()), printable(kind.api_version()), advice));
  }
  std::string ns = resource->namespaced ? path.key.ns : "";
  if (resource->namespaced && ns.empty() && !path.all_namespaces) ns = client.default_namespace();
  const std::string& name = object_name = path.key.name;
  const std::string part = path.subresource.empty() ? "" : segment(path.subresource, "subresource");

  target = fmt::format(
      "{}{}{}{}{}", version_path(kind), ns.empty() ? "" : "/namespaces" + segment(ns, "namespace"),
      segment(resource->plural, "resource"), name.empty() ? "" : segment(name, "name"), part);
  action = fmt::format("{} {}{}{}{}", verb, printable(resource->qualified_name()), part,
                       name.empty() ? "" : " " + in_quotes(name),
                       !ns.empty()            ? " in namespace " + in_quotes(ns)
                       : resource->namespaced ? " in all namespaces"
                                              : "");
  access = {std::move(rights), std::string(kind.group()), resource->plural + part, ns};
}

void ResourceCall::select(const ListOptions& options, std::string_view as) {
  add_query("labelSelector", options.label_selector);
  add_query("fieldSelector", options.field_selector);
  if (options.metadata_only) {
    accept_metadata(as);
  } else if (protobuf_) {
    accept = fmt::format("{},application/json", kProtobufType);
  }
}

void ResourceCall::accept_metadata(std::string_view as) {
  accept = fmt::format("application/json;as={};g=meta.k8s.io;v=v1,application/json", as);
}

}  // namespace rootward::detail
