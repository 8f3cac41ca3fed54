// Builds the Call for a verb on a resource: its URL, its description and the rights that it needs.
#pragma once

#include "session.hpp"

namespace rootward::detail {

// What a request's URL names.
struct ResourcePath {
  Kind kind{};
  Key key{};  // no name: the collection
  std::string subresource{};
  bool all_namespaces = false;  // what an empty namespace means; else the client's default
};

class ResourceCall : public Call {
 public:
  // `verb` describes it; `rights` are the RBAC verbs to suggest. Throws NotServed and BadInput.
  ResourceCall(const Client& client, std::string_view verb, std::vector<std::string> rights,
               const ResourcePath& path);

  void stream(const BodyReader& reader) const { session_.stream(*this, reader); }
  Json fetch() const { return session_.fetch(*this); }

  // `as` is PartialObjectMetadata or PartialObjectMetadataList.
  void accept_metadata(std::string_view as);
  // Sets the selectors and the encoding of a list or a watch. `as` applies if it is metadata_only.
  void select(const ListOptions& options, std::string_view as);

 private:
  Session& session_;
  bool protobuf_;
};

// The resourceVersion that a list would have now, for the price of one item's metadata.
std::string newest_version(const Client& client, const Kind& kind, const ListOptions& options);

}  // namespace rootward::detail
