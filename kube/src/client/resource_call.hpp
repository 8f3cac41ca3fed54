// Builds the Call for a verb on a resource: its URL, its description and the rights that it needs.
#pragma once

#include "session.hpp"

namespace rootward::detail {

struct Subject {
  Kind kind{};
  Key key{};  // no name: the collection
  std::string subresource{};
  bool all_namespaces = false;  // what an empty namespace means; else the client's default
};

class ResourceCall : public Call {
 public:
  // `verb` describes it; `rights` are the RBAC verbs to suggest. Throws NotServed and BadInput.
  ResourceCall(const Client& client, std::string_view verb, std::vector<std::string> rights,
               const Subject& subject);

  const Kind& kind() const { return kind_; }
  const std::string& ns() const { return access.ns; }  // empty for a cluster-scoped kind

  void stream(const BodyReader& reader) const;
  Json fetch() const;

  void select(const std::string& label_selector, const std::string& field_selector);
  // For a list or a watch. `as` is PartialObjectMetadata or its List, or empty for whole objects.
  void accept_items(std::string_view as);
  void accept_metadata(std::string_view as);

 private:
  void forget_if_not_served(const Error& error) const;

  Session& session_;
  Kind kind_;
  bool protobuf_;
};

}  // namespace rootward::detail
