// The Service and the webhook configurations that tell the API server where to call us. Pure.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rootward/kube/detail/rights.hpp"
#include "rootward/kube/resource.hpp"
#include "rootward/managed/names.hpp"
#include "webhook_impl.hpp"

namespace rootward::admission::detail {

using managed::Installation;
using managed::kSecretKind;
using managed::kServiceKind;

inline const Kind kValidatingKind("admissionregistration.k8s.io/v1",
                                  "ValidatingWebhookConfiguration");
inline const Kind kMutatingKind("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration");

// For one of those two kinds. The Service and the Secret have rights of their own.
rootward::detail::Rights configuration_rights(const Installation& installation, const Kind& kind);

// How the API server reaches us, and for which namespaces.
struct Route {
  std::string url{};  // empty: through the Service
  int port = 0;
  std::string ca_bundle{};                // empty: left to others
  std::vector<std::string> namespaces{};  // empty: all
};

// `target` is a number, or the name that Pods give their port.
Object wanted_service(const Installation& installation, int port, const Json& target,
                      const Labels& selector);
const Json& webhook_port_of(const Json& service);  // null if it has none

// Appends the entries of one webhook to a configuration's list. A webhook that could keep our own
// Pods from starting has a second one, which fails open where they need it to.
void add_entries(Json& webhooks, const Hook& hook, const ApiResource& resource,
                 const Installation& installation, const Route& route);

// The entries of `configuration` that call this webhook, even under another version of its kind,
// pointed along `route`.
std::vector<Json> entries_of(const Json& configuration, const Hook& hook,
                             const Installation& installation, const Route& route);
// Whether any entry calls exactly this path.
bool calls(const Json& configuration, const std::string& path);

using Exclusions = std::map<std::string, std::string>;  // each expression, and who wrote it

// Keeps the namespaces that others have excluded from the entries of `configuration`, as AKS does.
// A selector is written whole, so applying ours alone would start a fight.
Exclusions keep_exclusions(Json& webhooks, const Json& configuration,
                           const Installation& installation);

// A JSON Patch that changes nothing but the bundle, and only in this version of `configuration`.
Json bundle_patch(const Object& configuration, const std::string& bundle);

// Whether each entry of a configuration trusts exactly this bundle.
bool holds_bundle(const Json& configuration, const std::string& bundle);

}  // namespace rootward::admission::detail
