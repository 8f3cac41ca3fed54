#include "reachability.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"

namespace rootward::admission::detail {
namespace {

constexpr const char* kCheckLabel = "rootward.io/reachability-check";
constexpr const char* kProof = "the API server can call the webhooks";

}  // namespace

std::optional<Hook> reachability_hook(const std::vector<Hook>& hooks,
                                      const ServingOptions& serving) {
  const bool has_service = serving.url.empty();
  if (hooks.empty() || !serving.register_webhooks ||
      (!has_service && !serving.certificates.path.empty())) {
    return {};
  }
  Hook hook{.kind = has_service ? kServiceKind : kSecretKind,
            .name = "reachable",
            .path = "/reachable",
            .options = {.operations = {Operation::Update},
                        .object_selector = {{"matchLabels", {{kCheckLabel, "true"}}}},
                        .fail_open = true,
                        .timeout = std::chrono::seconds(3),
                        .workers = 1},
            .internal = true};
  const auto answer = [](const Request& request) {
    return request.dry_run() ? Decision::deny(kProof, {.status = 412}) : Decision::allow();
  };
  // It goes in a configuration that we have the right to write.
  if (std::ranges::any_of(hooks, [](const Hook& other) { return !other.mutator; })) {
    hook.validator = answer;
  } else {
    hook.mutator = [answer](Object&, const Request& request) { return answer(request); };
  }
  return hook;
}

void Reachability::check(const Client& client, const Hook& hook, const Installation& installation) {
  if (Clock::now() < next_check_) return;
  try {
    client.patch(hook.kind, installation.key(hook.kind),
                 {{"metadata", {{"labels", {{kCheckLabel, "true"}}}}}}, {.dry_run = true});
    reachable_ = false;
    if (!failing_since_) failing_since_ = Clock::now();
  } catch (const Error& error) {
    // Any other failure, such as an API server that is down, says nothing either way.
    if (!rootward::detail::contains(error.what(), kProof)) return;
    assume(true);
    next_check_ = Clock::now() + period_;
  }
}

void Reachability::assume(std::optional<bool> reachable) {
  reachable_ = reachable;
  failing_since_.reset();
  next_check_ = {};
}

std::string Reachability::problem(const Route& route, int port) const {
  if (!failing_since_ || Clock::now() < *failing_since_ + period_) return {};
  constexpr std::string_view kEffect =
      "the API server cannot call the webhooks, so those that fail open check nothing and the "
      "others reject every change. ";
  if (!route.url.empty()) {
    return fmt::format("{}Check that it can reach {}", kEffect, route.url);
  }
  return fmt::format(
      "{}Check that a replica is Ready, and that firewalls and NetworkPolicies let the control "
      "plane reach port {} of our Pods{}",
      kEffect, port,
      port == 443 || port == 10250
          ? ""
          : ". A private GKE cluster's can reach --webhook-bind-address=:10250");
}

}  // namespace rootward::admission::detail
