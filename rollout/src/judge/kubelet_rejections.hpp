// Whether the kubelet keeps rejecting or evicting the current revision's Pods, for a fault of their
// own. Pure; it points into the evidence.
#pragma once

#include <string_view>
#include <vector>

#include "causes/clock.hpp"
#include "judge/facts.hpp"

namespace rootward::rollout::detail {

struct Rejection {
  Uid pod{};
  std::string_view name{};
  Stamp created{};
  Stamp ended{};
  Symptom symptom = Symptom::Rejected;
  std::string_view reason{};
  std::string_view message{};
};

struct Rejections {
  std::vector<Rejection> pods{};  // oldest first; empty once a successor has done better
  bool failed = false;
};

Rejections find_rejections(const Facts& facts, std::optional<Time> observed_start, Clock& clock);

}  // namespace rootward::rollout::detail
