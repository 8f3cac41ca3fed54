// Reading any object's status by general rules, or by a user's. Pure functions.
#pragma once

#include <span>
#include <string_view>

#include "model/status_hints.hpp"
#include "rootward/rollout/detail/reading.hpp"
#include "rootward/rollout/status_rule.hpp"

namespace rootward::rollout::detail {

// It knows no group and no kind. The caller has dealt with deletion.
Reading read_any_status(const Object& object, const StatusHints& hints);

// `general` as the rules for the object's kind, and its own annotations, change it.
Reading apply_status_rules(Reading general, const Object& object,
                           std::span<const StatusRule> rules);

// When the spec was last written, if the status names no generation and has not been written since.
Stamp unanswered_change(const Object& object);

// "widget.example.com", and safe to paste into a shell.
std::string kind_for_flag(const Kind& kind);

// From a CustomResourceDefinition, for its objects of that version.
StatusHints hints_in(const Object& definition, std::string_view version);

}  // namespace rootward::rollout::detail
