// Cluster's users and their RBAC rights.
#include <fmt/core.h>
#include "cluster_impl.hpp"
#include "rootward/base/strings.hpp"
#include "system.hpp"

namespace rootward::testing {
namespace {

constexpr const char* kRbac = "rbac.authorization.k8s.io";
constexpr const char* kMarkerGroup = "testing.rootward.io";

// A grant without a namespace is cluster-wide.
Kind rbac_kind(const Key& grant, std::string_view name) {
  return {fmt::format("{}/v1", kRbac),
          fmt::format("{}{}", grant.ns.empty() ? "Cluster" : "", name)};
}

Json rbac_object(const Key& grant, std::string_view name) {
  const auto kind = rbac_kind(grant, name);
  Json metadata{{"name", grant.name}};
  if (!grant.ns.empty()) metadata.set("namespace", grant.ns);
  return {{"apiVersion", kind.api_version()}, {"kind", kind.name()}, {"metadata", metadata}};
}

Json to_json(const std::vector<std::string>& words) {
  auto list = Json::array();
  for (const auto& word : words) list.push_back(word);
  return list;
}

// The authorizer reads roles from a cache. Each grant carries a meaningless rule of its own, so
// that we can ask whether this very grant has arrived or gone.
bool in_force(const Client& client, const std::string& user, const Key& grant) {
  const Json attributes{
      {"namespace", grant.ns}, {"group", kMarkerGroup}, {"resource", grant.name}, {"verb", "hold"}};
  const auto review =
      client.create({{"apiVersion", "authorization.k8s.io/v1"},
                     {"kind", "SubjectAccessReview"},
                     {"spec", {{"user", user}, {"resourceAttributes", attributes}}}});
  return review["status"]["allowed"].bool_or(false);
}

void grant_in(Cluster::Impl& cluster, const std::string& user, const std::string& ns,
              std::vector<Rule> rules) {
  if (rules.empty()) return;
  const Key grant{ns, fmt::format("grant-{}", ++cluster.serial)};
  rules.push_back({.groups = {kMarkerGroup}, .resources = {grant.name}, .verbs = {"hold"}});
  auto role = rbac_object(grant, "Role");
  for (const auto& rule : rules) {
    role.edit("rules").push_back({{"apiGroups", to_json(rule.groups)},
                                  {"resources", to_json(rule.resources)},
                                  {"verbs", to_json(rule.verbs)},
                                  {"resourceNames", to_json(rule.names)}});
  }
  auto binding = rbac_object(grant, "RoleBinding");
  binding.set("roleRef", {{"apiGroup", kRbac}, {"kind", role["kind"]}, {"name", grant.name}});
  binding.edit("subjects").push_back({{"apiGroup", kRbac}, {"kind", "User"}, {"name", user}});
  cluster.client.create(role);
  cluster.client.create(binding);
  {
    const std::lock_guard lock(cluster.grants_mutex);
    cluster.grants.emplace(user, grant);
  }
  await(fmt::format("the rights of {}", user),
        [&] { return in_force(cluster.client, user, grant); });
}

}  // namespace

Account Cluster::service_account(const Key& key, const Rights& rights) const {
  Account account;
  account.ns_ = key.ns.empty() ? "default" : key.ns;
  account.user_ = fmt::format("system:serviceaccount:{}:{}", account.ns_, key.name);
  impl_->ensure_service_account({account.ns_, key.name});
  account.token_ = request_token(client(), {account.ns_, key.name});
  account.kubeconfig_ = impl_->plane.write_kubeconfig({{"token", account.token_}}, account.ns_);
  grant(account, rights);
  return account;
}

Account Cluster::certificate_user(std::string_view name, const Rights& rights) const {
  const auto& plane = impl_->plane;
  const auto identity = plane.authority().issue(name);
  const auto stem = fmt::format("user-{}", ++impl_->serial);
  Account account;
  account.ns_ = rights.ns.empty() ? "default" : rights.ns;
  account.user_ = name;
  account.certificate_file_ = plane.folder().write(stem + ".crt", identity.certificate_pem);
  account.key_file_ = plane.folder().write(stem + ".key", identity.key_pem);
  account.kubeconfig_ = plane.write_kubeconfig(
      {{"client-certificate-data", detail::base64_encode(identity.certificate_pem)},
       {"client-key-data", detail::base64_encode(identity.key_pem)}},
      account.ns_);
  grant(account, rights);
  return account;
}

void Cluster::grant(const Account& account, const Rights& rights) const {
  grant_in(*impl_, account.user(), rights.ns.empty() ? account.ns() : rights.ns, rights.rules);
  grant_in(*impl_, account.user(), "", rights.cluster_rules);
}

void Cluster::revoke_all(const Account& account) const {
  std::vector<Key> grants;
  {
    const std::lock_guard lock(impl_->grants_mutex);
    while (auto entry = impl_->grants.extract(account.user())) grants.push_back(entry.mapped());
  }
  for (const auto& grant : grants) {
    client().remove(rbac_kind(grant, "RoleBinding"), grant);
    client().remove(rbac_kind(grant, "Role"), grant);
  }
  for (const auto& grant : grants) {
    await(fmt::format("the rights of {} to go", account.user()),
          [&] { return !in_force(client(), account.user(), grant); });
  }
}

}  // namespace rootward::testing
