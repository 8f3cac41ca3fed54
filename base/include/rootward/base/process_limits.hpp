// This process's limits on file descriptors and memory. Thread-safe.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace rootward::detail {

// How many descriptors may be open. The first call raises the soft limit to the hard one: it is
// often 1,024, for the sake of select(), which we never call.
std::size_t descriptor_limit();

// The lowest memory limit of our cgroup and those above it, in bytes; empty if none has one.
// `root` is a prefix for /proc and /sys.
std::optional<std::size_t> memory_limit(const std::string& root = {});

// Returns freed pages to the system, which malloc does by itself only at the end of its heap.
void release_free_memory();

}  // namespace rootward::detail
