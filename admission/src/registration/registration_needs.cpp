#include "rootward/admission/detail/registration_needs.hpp"

#include <algorithm>

#include "configurations.hpp"
#include "rootward/certificates/source.hpp"
#include "rootward/managed/syncer.hpp"
#include "rootward/ownerref/detail/find_workload.hpp"

namespace rootward::admission::detail {

RegistrationNeeds registration_needs(const Key& ours, const std::vector<Webhook>& webhooks,
                                     bool guards, const ServingOptions& serving) {
  if (!serving.register_webhooks) return {};
  const Installation installation{ours.name, ours.ns};
  RegistrationNeeds needs{ownerref::detail::walk_rights(ours.name)};
  const auto add = [&needs](const rootward::detail::Rights& rights) {
    needs.rights.insert(needs.rights.end(), rights.begin(), rights.end());
  };
  if (serving.certificates.path.empty()) add({certificates::secret_right(installation)});
  if (serving.url.empty()) add(managed::service_rights(installation.key(kServiceKind).name));
  for (const Kind& kind : {kMutatingKind, kValidatingKind}) {
    const auto goes_in_it = [&](const Webhook& webhook) {
      return static_cast<bool>(Hook::of(webhook).mutator) == (kind == kMutatingKind);
    };
    if (std::ranges::none_of(webhooks, goes_in_it) && !(guards && kind == kValidatingKind))
      continue;
    add(configuration_rights(installation, kind));
    Object& placeholder = needs.placeholders.emplace_back(installation.empty_object(kind));
    placeholder.erase({"metadata", "labels", managed::kManagedByLabel});
  }
  return needs;
}

}  // namespace rootward::admission::detail
