// The objects that tell the API server where our webhooks are. Pure functions.
// Clusters and RBAC rules hold these names, so they must never change.
#pragma once

#include <string>
#include <vector>

#include "hook.hpp"
#include "rootward/kube/resource.hpp"

namespace rootward::admission::detail {

inline const Kind kServiceKind("v1", "Service");
inline const Kind kSecretKind("v1", "Secret");
inline const Kind kValidatingKind("admissionregistration.k8s.io/v1",
                                  "ValidatingWebhookConfiguration");
inline const Kind kMutatingKind("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration");

struct Installation {
  std::string name{};
  std::string ns{};

  // NAME-webhook. A configuration's is NAME-webhook.NAMESPACE, so that installations of one name in
  // several namespaces each have their own.
  Key key(const Kind& kind) const;
  Labels labels() const;
  Object bare(const Kind& kind) const;  // only those two
};

struct Route {
  std::string url{};  // empty: through the Service
  int port = 0;
  std::string ca_bundle{};                // empty: left to others
  std::vector<std::string> namespaces{};  // empty: all
};

Object wanted_service(const Installation& installation, int port, const Labels& selector);

// Appends the entries of one webhook to a configuration's list. A webhook that could keep our own
// Pods from starting has a second one, which fails open where they need it to.
void add_entries(Json& webhooks, const Hook& hook, const Resource& resource,
                 const Installation& installation, const Route& route);

// Whether each entry of a configuration trusts exactly this bundle.
bool holds_bundle(const Json& configuration, const std::string& bundle);

}  // namespace rootward::admission::detail
