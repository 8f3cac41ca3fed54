#include "rootward/base/process_limits.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <mutex>

namespace rootward::detail {
namespace {

constexpr rlim_t kMostDescriptors = rlim_t{1} << 20;          // the kernel's own default ceiling
constexpr std::size_t kNoMemoryLimit = std::size_t{1} << 60;  // cgroup v1's "unlimited" is above it

rlimit descriptor_limits() {
  rlimit limits{};
  ::getrlimit(RLIMIT_NOFILE, &limits);
  return limits;
}

// A container sees its own cgroup at the top, whatever path it is told.
std::size_t lowest_limit(const std::string& mount, std::filesystem::path group, const char* file) {
  std::size_t lowest = kNoMemoryLimit;
  while (true) {
    std::size_t limit = 0;
    if (std::ifstream(mount / group / file) >> limit) lowest = std::min(lowest, limit);
    if (group.empty()) return lowest;
    group = group.parent_path();
  }
}

}  // namespace

std::size_t descriptor_limit() {
  static std::once_flag raised;
  std::call_once(raised, [] {
    rlimit limits = descriptor_limits();
    limits.rlim_cur = std::max(limits.rlim_cur, std::min(limits.rlim_max, kMostDescriptors));
    ::setrlimit(RLIMIT_NOFILE, &limits);
  });
  return std::min(descriptor_limits().rlim_cur, kMostDescriptors);
}

std::optional<std::size_t> memory_limit(const std::string& root) {
  std::size_t lowest = kNoMemoryLimit;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::size_t slash = line.find('/');
    if (slash == std::string::npos) continue;
    const auto group = std::filesystem::path(line.substr(slash)).relative_path();
    const std::string mount = root + "/sys/fs/cgroup";
    if (line.starts_with("0::")) {
      lowest = std::min(lowest, lowest_limit(mount, group, "memory.max"));
    } else if (line.find(":memory:") < slash) {
      lowest = std::min(lowest, lowest_limit(mount + "/memory", group, "memory.limit_in_bytes"));
    }
  }
  return lowest < kNoMemoryLimit ? std::optional(lowest) : std::nullopt;
}

void release_free_memory() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

}  // namespace rootward::detail
