// Reaches the parts of a value by its Shape. Every type is standard-layout, so a Field, List or Map
// has the address of its Slot, and a struct that of its Presence.
#pragma once

#include "rootward/k8s/detail/storage.hpp"

namespace rootward::k8s::detail {

inline void* part(void* value, const Member& member) {
  return static_cast<char*>(value) + member.offset;
}
inline const void* part(const void* value, const Member& member) {
  return static_cast<const char*>(value) + member.offset;
}

// Visits `extra` too, last.
template <class Visit>
void for_each_member(const Shape& shape, const Visit& visit) {
  const Member* member = shape.members;
  do {
    visit(*member);
  } while (member++->name != nullptr);
}

}  // namespace rootward::k8s::detail
