// What each Event is about, and how much it tells. Pure.
#pragma once

#include <span>
#include <string_view>

#include "model/cached_event.hpp"

namespace rootward::rollout::detail {

// Fills the topic, symptom, rank and words. What a probe or hook printed goes into `output` alone.
CachedEvent classify_event(bool warning, std::string_view reason, std::string_view message);

bool tells_more(const CachedEvent& cached, const CachedEvent* other);  // which may be null

// Null if there is none. One that names no container is about each.
const CachedEvent* find_event(std::span<const CachedEvent> events, Topic topic,
                              std::string_view container = {});

}  // namespace rootward::rollout::detail
