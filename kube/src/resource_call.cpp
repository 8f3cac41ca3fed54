#include "resource_call.hpp"

#include "protobuf.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::detail {
namespace {

// Escaping is not enough: the server unescapes the path before it routes.
std::string segment(std::string_view text, std::string_view what) {
  if (text == "." || text == ".." || text.find_first_of("/%") != std::string_view::npos) {
    throw Error(ErrorCode::BadInput, concat(in_quotes(text), " cannot be a ", what,
                                            R"(: it must not be "." or "..", or hold "/" or "%")"));
  }
  return "/" + http::percent_encode(text);
}

}  // namespace

ResourceCall::ResourceCall(const Client& client, std::string_view verb,
                           std::vector<std::string> rights, const Subject& subject)
    : Call(ClientAccess::new_call(client)),
      session_(ClientAccess::session(client)),
      kind_(subject.kind),
      protobuf_(ClientAccess::asks_for_protobuf(client)) {
  if (kind_.name().empty() || kind_.version().empty()) {
    throw Error(ErrorCode::BadInput,
                concat("cannot ", verb, " an object with no apiVersion or kind"));
  }
  const std::optional<Resource> resource = session_.discovery().exact(client, kind_);
  if (!resource) {
    const std::optional<Kind> meant = session_.discovery().similar(client, kind_);
    const std::string advice = meant ? concat("Did you mean ", printable(meant->name()), " in ",
                                              printable(meant->api_version()), "? If not,")
                                     : "Check the spelling, or";
    throw Error(ErrorCode::NotServed,
                concat("cannot ", verb, ' ', printable(kind_.name()),
                       ": the cluster serves no such kind in ", printable(kind_.api_version()),
                       ". ", advice, " install its CustomResourceDefinition"));
  }
  std::string ns = resource->namespaced ? subject.key.ns : "";
  if (resource->namespaced && ns.empty() && !subject.all_namespaces)
    ns = client.default_namespace();
  const std::string& name = subject.key.name;
  const std::string part =
      subject.subresource.empty() ? "" : segment(subject.subresource, "subresource");

  target = concat(version_path(kind_), ns.empty() ? "" : "/namespaces" + segment(ns, "namespace"),
                  segment(resource->plural, "resource"), name.empty() ? "" : segment(name, "name"),
                  part);
  action = concat(verb, ' ', printable(resource->qualified_name()), part,
                  name.empty() ? "" : " " + in_quotes(name),
                  !ns.empty()            ? " in namespace " + in_quotes(ns)
                  : resource->namespaced ? " in all namespaces"
                                         : "");
  access = {std::move(rights), std::string(kind_.group()), resource->plural + part, ns};
}

void ResourceCall::note(const Error& error) const {
  if (error.code() == ErrorCode::NotServed) session_.discovery().forget(kind_);
}

void ResourceCall::stream(const BodyReader& reader) const try {
  session_.stream(*this, reader);
} catch (const Error& error) {
  note(error);
  throw;
}

Json ResourceCall::fetch() const try { return session_.fetch(*this); } catch (const Error& error) {
  note(error);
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
    accept = concat(kProtobufType, ",application/json");
  }
}

void ResourceCall::accept_metadata(std::string_view as) {
  accept = concat("application/json;as=", as, ";g=meta.k8s.io;v=v1,application/json");
}

}  // namespace rootward::detail
