// The projection of someone else's Event, whichever API wrote it. Pure.
#pragma once

#include <string>

#include "rootward/kube/item.hpp"
#include "rootward/rollout/detail/model.hpp"

namespace rootward::rollout::detail {

struct SeenEvent {
  std::string id{};  // unique, fit for a name, and sorting in the order written
  std::string ns{};
  Uid subject{};
  std::string subject_kind{};
  std::string subject_name{};
  bool warning = false;
  Time time{};  // of its latest occurrence
  Note note{};

  // With what a probe or hook printed.
  std::string text() const {
    return note.output.empty() ? note.text() : note.reason + ": " + note.output;
  }
  // It has no value unless verdicts can use the Event.
  Projection projection() const;
};

SeenEvent read_event(const Item& item);

}  // namespace rootward::rollout::detail
