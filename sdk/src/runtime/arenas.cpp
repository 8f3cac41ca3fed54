#include "arenas.hpp"

#include <malloc.h>

#include <algorithm>
#include <thread>

#include "rootward/base/environment.hpp"

namespace rootward::detail {

void limit_arenas([[maybe_unused]] int workers) {
#ifdef M_ARENA_MAX
  if (!environment("MALLOC_ARENA_MAX").empty() ||
      environment("GLIBC_TUNABLES").find("arena_max") != std::string::npos) {
    return;
  }
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  ::mallopt(M_ARENA_MAX, std::max(2, std::min(workers, cores)));
#endif
}

}  // namespace rootward::detail
