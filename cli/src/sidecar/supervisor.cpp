#include "sidecar/supervisor.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "rootward/kube/log.hpp"
#include "rootward/sdk/operator.hpp"

namespace rootward::cli {
namespace {

class Supervisor {
 public:
  // Blocked signals wait for us, even as a container's first process, which ignores unhandled ones.
  Supervisor() {
    sigemptyset(&signals_);
    for (const int number : {SIGTERM, SIGINT, SIGCHLD}) sigaddset(&signals_, number);
    std::signal(SIGCHLD, SIG_DFL);  // if it came to us ignored, there would be no child to wait for
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  bool fork_children() {
    constexpr Duration kLongestPause = std::chrono::seconds(30);
    constexpr Duration kFirstPause = std::chrono::milliseconds(250);
    const pid_t parent = getpid();
    for (Duration pause = kFirstPause;; pause = std::min(pause * 2, kLongestPause)) {
      const auto started = std::chrono::steady_clock::now();
      const pid_t child = fork();
      if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        stop_on_signals();  // before a waiting signal is let in
        pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
        return getppid() == parent;
      }
      const auto ending = child < 0 ? "could not be forked" : await_ending(child);
      if (!ending) return false;
      if (std::chrono::steady_clock::now() - started > kLongestPause) pause = kFirstPause;
      log::error("the sidecar " + *ending + ", and starts again in " + format_duration(pause));
      if (stopped_within(pause)) return false;
    }
  }

 private:
  // How it ended; empty if we were told to stop, and it has.
  std::optional<std::string> await_ending(pid_t child) const {
    for (int status = 0;;) {
      if (const int number = sigwaitinfo(&signals_, nullptr);
          number == SIGTERM || number == SIGINT) {
        kill(child, SIGTERM);
        waitpid(child, &status, 0);
        return {};
      }
      // As a container's first process, we also inherit orphans.
      for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended != child) continue;
        return WIFSIGNALED(status) ? "was ended by signal " + std::to_string(WTERMSIG(status))
                                   : "exited with " + std::to_string(WEXITSTATUS(status));
      }
    }
  }

  bool stopped_within(Duration pause) const {
    sigset_t stops = signals_;
    sigdelset(&stops, SIGCHLD);
    const timespec limit{pause.count() / 1000, pause.count() % 1000 * 1'000'000};
    return sigtimedwait(&stops, nullptr, &limit) > 0;
  }

  sigset_t signals_{};
};

}  // namespace

bool fork_supervised_children() {
  return Supervisor().fork_children();
}

}  // namespace rootward::cli
