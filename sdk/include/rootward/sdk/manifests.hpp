// What --print-manifests cannot learn from an operator's other calls. Plain values.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rootward/kube/object.hpp"

namespace rootward {

// For a request that your own code makes with the client.
struct Permission {
  enum class Scope { Watched, OwnNamespace, Cluster };

  Kind kind{};
  std::vector<std::string> verbs{};
  std::string subresource{};     // such as "log"
  std::string name{};            // of the one object; empty: any
  Scope scope = Scope::Watched;  // a cluster-scoped kind ignores this and `ns`
  std::string ns{};              // one namespace, in place of `scope`
};

// A kind whose CRD someone else installs. It is not printed, even if the kind has a type.
struct ExternalKind {
  Kind kind{};
  std::string plural{};
  bool cluster_scoped = false;
};

struct ManifestOptions {
  std::string image{};  // empty: localhost/NAME:dev, which is in no public registry
  // Where the operator runs. Empty: the namespace that it works in, if you name exactly one.
  std::string ns{};
  std::vector<Permission> permissions{};
  std::vector<Json> crds{};  // besides those of the types that you reconcile, as in Backup::crd()
  std::vector<ExternalKind> external_kinds{};
  std::function<void(Object&)> edit{};  // last changes to each object
  bool printable = true;                // false leaves out the flags
};

}  // namespace rootward
