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
                           std::vector<std::string> rights, const Subject& subject)
    : Call(ClientAccess::new_call(client)),
      session_(ClientAccess::session(client)),
      kind_(subject.kind),
      protobuf_(ClientAccess::protobuf(client)) {
  if (kind_.name().empty() || kind_.version().empty()) {
    throw bad_input("cannot {} an object with no apiVersion or kind", verb);
  }
  const std::optional<Resource> resource = session_.discovery().exact(client, kind_);
  if (!resource) {
    const std::optional<Kind> meant = session_.discovery().similar(client, kind_);
    const std::string advice =
        meant ? fmt::format("Did you mean {} in {}? If not,", printable(meant->name()),
                            printable(meant->api_version()))
              : "Check the spelling, or";
    throw Error(ErrorCode::NotServed,
                fmt::format("cannot {} {}: the cluster serves no such kind in {}. {} install its "
                            "CustomResourceDefinition",
                            verb, printable(kind_.name()), printable(kind_.api_version()), advice));
  }
  std::string ns = resource->namespaced ? subject.key.ns : "";
  if (resource->namespaced && ns.empty() && !subject.all_namespaces)
    ns = client.default_namespace();
  const std::string& name = subject.key.name;
  const std::string part =
      subject.subresource.empty() ? "" : segment(subject.subresource, "subresource");

  target = fmt::format(
      "{}{}{}{}{}", version_path(kind_), ns.empty() ? "" : "/namespaces" + segment(ns, "namespace"),
      segment(resource->plural, "resource"), name.empty() ? "" : segment(name, "name"), part);
  action = fmt::format("{} {}{}{}{}", verb, printable(resource->qualified_name()), part,
                       name.empty() ? "" : " " + in_quotes(name),
                       !ns.empty()            ? " in namespace " + in_quotes(ns)
                       : resource->namespaced ? " in all namespaces"
                                              : "");
  access = {std::move(rights), std::string(kind_.group()), resource->plural + part, ns};
}

void ResourceCall::forget_if_not_served(const Error& error) const {
  if (error.code() == ErrorCode::NotServed) session_.discovery().forget(kind_);
}

void ResourceCall::stream(const BodyReader& reader) const try {
  session_.stream(*this, reader);
} catch (const Error& error) {
  forget_if_not_served(error);
  throw;
}

Json ResourceCall::fetch() const try { return session_.fetch(*this); } catch (const Error& error) {
  forget_if_not_served(error);
  throw;
}

void ResourceCall::select(const std::string& label_selector, const std::string& field_selector) {
  add_query("labelSelector", label_selector);
  add_query("fieldSelector", field_selector);
}

void ResourceCall::accept_items(std::string_view as) {
  if (!as.empty()) {
    accept_metadata(as);
  } else if (protobuf_) {
    accept = fmt::format("{},application/json", kProtobufType);
  }
}

void ResourceCall::accept_metadata(std::string_view as) {
  accept = fmt::format("application/json;as={};g=meta.k8s.io;v=v1,application/json", as);
}

}  // namespace rootward::detail
