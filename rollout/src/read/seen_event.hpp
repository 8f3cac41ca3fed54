// The projection of someone else's Event, whichever API wrote it. Pure.
#pragma once

#include <string>

#include "rootward/kube/item.hpp"
#include "rootward/rollout/detail/compact.hpp"

namespace rootward::rollout::detail {

struct SeenEvent {
  std::string id{};  // unique, fit for a name, and sorting in the order written
  Uid subject{};
  std::string subject_name{};
  bool warning = false;
  std::string reason{};
  std::string message{};
  Time time{};  // of its latest occurrence

  std::string text() const { return reason + ": " + message; }
  // Of a Pod in trouble, the latest Warning says more than the routine that follows it.
  bool tells_more_than(const SeenEvent& other) const {
    return std::pair(warning, time) >= std::pair(other.warning, other.time);
  }
};

SeenEvent read_event(const Item& item);

}  // namespace rootward::rollout::detail
