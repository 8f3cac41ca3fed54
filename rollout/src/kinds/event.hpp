// Someone else's Event, from either API. It is evidence about a Pod or a workload. Pure.
#pragma once

#include <string>

#include "model/cached_objects.hpp"
#include "rootward/kube/item.hpp"

namespace rootward::rollout::detail {

struct DecodedEvent {
  std::string id{};  // unique, fit for a name, and sorting in the order written
  std::string ns{};
  Uid subject{};
  std::string subject_kind{};
  std::string subject_name{};
  bool warning = false;
  Time time{};  // of its latest occurrence
  CachedEvent cached{};

  // With what a probe or hook printed.
  std::string text() const {
    return cached.output.empty() ? cached.text() : cached.reason + ": " + cached.output;
  }
  // It has no value unless verdicts can use the Event. Those of the workloads read only their own
  // and their Pods'.
  Projection projection(bool of_any_kind = false) const;
};

DecodedEvent read_event(const Item& item);

}  // namespace rootward::rollout::detail
