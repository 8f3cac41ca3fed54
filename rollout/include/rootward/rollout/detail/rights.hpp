// The RBAC rules that a Tracker needs, which follow from the kinds that it watches.
#pragma once

#include "rootward/kube/detail/rights.hpp"

namespace rootward::rollout::detail {

rootward::detail::Rights tracker_rights();

// For one kind in `track`. It is read as an owner too, and so is a Job's CronJob.
inline rootward::detail::Rights tracked_kind_rights(const std::string& group,
                                                    const std::string& resource) {
  constexpr auto kScope = rootward::detail::Right::Scope::Watched;
  rootward::detail::Rights rights{
      {.group = group, .resource = resource, .verbs = {"get", "list", "watch"}, .scope = kScope}};
  if (group == "batch" && resource == "jobs") {
    rights.push_back({.group = group, .resource = "cronjobs", .verbs = {"get"}, .scope = kScope});
  }
  return rights;
}

}  // namespace rootward::rollout::detail
