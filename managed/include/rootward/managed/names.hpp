// Valid, stable names and labels for the objects that we manage. Pure functions.
// Clusters and RBAC rules hold what these return, so their results must never change.
#pragma once

#include <string>
#include <string_view>

#include "rootward/kube/object.hpp"

namespace rootward::managed {

inline const Kind kServiceKind("v1", "Service");
inline const Kind kSecretKind("v1", "Secret");
inline constexpr const char* kManagedByLabel = "app.kubernetes.io/managed-by";
inline constexpr const char* kNameLabel = "rootward.io/name";
// An apply with a resourceVersion that no object has can create, and nothing else.
inline constexpr const char* kNoSuchVersion = "1";

// NAME-PURPOSE if a Service may be called that. Otherwise NAME is made valid and shortened, and a
// hash of it keeps different names apart.
std::string service_name(std::string_view name, std::string_view purpose);

// The labels that mark an object as managed by us, for the program called `name`.
Labels managed_labels(std::string_view name);

bool has_labels(const Labels& labels, const Labels& wanted);
std::string labels_text(const Labels& labels);  // "a=b,c=d"

// Names one program's certificate Secret, webhook Service and webhook configurations.
struct Installation {
  std::string name{};
  std::string ns{};

  // NAME-webhook. A configuration's is NAME-webhook.NAMESPACE, so that installations of one name in
  // several namespaces each have their own.
  Key key(const Kind& kind) const;
  Labels labels() const;                        // by which uninstalling finds them
  Object empty_object(const Kind& kind) const;  // with only that key and those labels
};

}  // namespace rootward::managed
