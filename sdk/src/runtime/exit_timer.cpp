#include "exit_timer.hpp"

#include <cstdio>
#include <cstdlib>

#include "rootward/base/backoff.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::detail {
namespace {

constexpr Duration kLogTimeout = std::chrono::milliseconds(200);

// No destructor runs, since other threads are still at work.
[[noreturn]] void exit_at_once(const std::string& why) {
  const std::jthread in_case_the_log_blocks([] {
    std::this_thread::sleep_for(kLogTimeout);
    std::_Exit(EXIT_FAILURE);
  });
  log::error(why);
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

ExitTimer::ExitTimer(Duration delay, std::string why, std::function<bool()> needed)
    : thread_([delay, why = std::move(why),
               needed = std::move(needed)](const std::stop_token& cancelled) {
        if (sleep_for(delay, cancelled) && (!needed || needed())) exit_at_once(why);
      }) {}

}  // namespace rootward::detail
