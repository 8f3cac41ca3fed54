// What each Event is about, and how much it tells. Pure.
#pragma once

#include <span>
#include <string_view>

#include "rootward/rollout/detail/notes.hpp"

namespace rootward::rollout::detail {

// Fills the topic, sign, rank and words. What a probe or hook printed goes into `output` alone.
Note note_from(bool warning, std::string_view reason, std::string_view message);

bool tells_more(const Note& note, const Note* other);  // which may be null

// Null if there is none. One that names no container is about each.
const Note* find_note(std::span<const Note> notes, Topic topic, std::string_view container = {});

}  // namespace rootward::rollout::detail
