// The parts of read_any_status(). Pure.
#pragma once

#include <optional>

#include "model/status_hints.hpp"
#include "status/signals.hpp"

namespace rootward::rollout::detail {

// `main` is the condition that speaks for the whole object, or null.
std::optional<Reading> failure_in(const StatusSignals& signals, const StatusCondition* main);

// For when a user's test says what a failure is.
Reading read_all_but_failures(const Object& object);

// NotUnderstood, with the flag that settles it.
Reading not_understood(const Object& object, const StatusSignals& signals,
                       const StatusHints& hints);

// "its phase is Pending: waiting for volumes".
std::string state_in_words(const StatusState& state, const StatusSignals& signals);
// "it is not Ready (Provisioning): waiting for volumes".
std::string condition_in_words(const StatusCondition& condition);

}  // namespace rootward::rollout::detail
