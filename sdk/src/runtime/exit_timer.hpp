// Ends the process after a delay, unless it is destroyed first. A thread that is blocked in an
// author's code cannot be stopped in any other way.
#pragma once

#include <functional>
#include <string>
#include <thread>

#include "rootward/kube/time.hpp"

namespace rootward::detail {

class ExitTimer {
 public:
  // Logs `why` and exits with 1, if `needed` is empty or returns true by then.
  ExitTimer(Duration delay, std::string why, std::function<bool()> needed = {});

 private:
  std::jthread thread_;
};

}  // namespace rootward::detail
