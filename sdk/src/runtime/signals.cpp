#include <semaphore.h>

#include <csignal>
#include <thread>

#include "rootward/sdk/operator.hpp"

namespace rootward {
namespace {

sem_t signalled;

// A handler may do almost nothing, so it wakes a thread that fires the token.
class SignalRelay {
 public:
  SignalRelay() {
    sem_init(&signalled, 0, 0);
    thread_ = std::jthread([this](const std::stop_token& exiting) {
      const std::stop_callback wake(exiting, [] { sem_post(&signalled); });
      while (sem_wait(&signalled) != 0) {
      }
      if (!exiting.stop_requested()) source_.request_stop();
    });
    struct sigaction action{};
    action.sa_handler = [](int) { sem_post(&signalled); };
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    sigaction(SIGTERM, &action, nullptr);
    sigaction(SIGINT, &action, nullptr);
  }

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread thread_;
};

}  // namespace

std::stop_token stop_on_signals() {
  static const SignalRelay relay;
  return relay.token();
}

}  // namespace rootward
