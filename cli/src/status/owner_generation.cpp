#include "status/owner_generation.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/kube/watch.hpp"

namespace rootward::cli {
namespace {

// The API conventions allow it in the status itself, or in each condition.
std::optional<std::int64_t> observed_generation(const Object& owner) {
  const Json& status = owner["status"];
  if (status["observedGeneration"].is_int()) return status["observedGeneration"].as_int();
  std::optional<std::int64_t> latest;
  for (const Json& condition : status["conditions"].items()) {
    const Json& observed = condition["observedGeneration"];
    if (observed.is_int()) latest = std::max(latest.value_or(0), observed.as_int());
  }
  return latest;
}

// `get` is enough wherever it can be, as it is for the walk.
void visit_owners(const Client& client, const Target& target, const Key& key,
                  const std::function<void(const Object&)>& visit) {
  if (key.name.empty() || (key.ns.empty() && target.namespaced)) {
    client.list(*target.kind, visit, {.ns = key.ns});
  } else if (const auto owner = client.get(*target.kind, key)) {
    visit(*owner);
  }
}

}  // namespace

OwnerLag owner_lag(const Client& client, const Query& query) {
  OwnerLag lag;
  for (const Target& target : query.targets) {
    // A Secret has no generation, and its data is none of our business.
    if (!target.may_own || target.from_manifest || target.is_of({"v1", "Secret"})) continue;
    const auto check = [&](const Object& owner) {
      const std::int64_t wanted = owner.generation();
      if (!target.name.empty() && owner.name() != target.name) return;
      const bool behind = observed_generation(owner).value_or(wanted) < wanted;
      lag.owners.push_back({owner, behind});
      if (behind) {
        lag.awaited.push_back(fmt::format("the controller of {} {} to observe generation {}",
                                          owner.kind().name(), owner.key().text(), wanted));
      }
    };
    try {
      for (const std::string& ns : query.scopes()) {
        visit_owners(client, target, {ns, target.name}, check);
      }
    } catch (const Error& error) {
      if (!is_refusal(error)) throw;
      lag.warnings.push_back(
          fmt::format("cannot tell whether {} has been acted on: {}", target.text(), error.what()));
    }
  }
  return lag;
}

}  // namespace rootward::cli
