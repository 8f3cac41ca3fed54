// `rootward sidecar`: an Operator with no controllers.
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <exception>

#include "commands.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/sdk/operator.hpp"

namespace rootward::cli {
namespace {

constexpr std::string_view kAbout = R"(
Judges every Deployment, StatefulSet, DaemonSet and ReplicaSet in scope, and serves the verdicts as
Prometheus gauges. In a Pod, it also keeps a Service for them, owned by that Pod's root owner.
It runs until SIGTERM, and nothing in the cluster ends it.

Usage: rootward sidecar [FLAGS]

Examples:
  rootward sidecar                              our own namespace
  rootward sidecar -A --root-kind App           every workload that an App owns
  rootward sidecar --service-port app:8080      also expose the main container's metrics
)";

// Keeps a child process running, so that our container never ends and its Pod stays ready. It
// forks, so it must run before any thread starts.
class Supervisor {
 public:
  // Blocked signals wait for us, even as a container's first process, which ignores unhandled ones.
  Supervisor() {
    sigemptyset(&signals_);
    for (const int number : {SIGTERM, SIGINT, SIGCHLD}) sigaddset(&signals_, number);
    std::signal(SIGCHLD, SIG_DFL);  // if it came to us ignored, there would be no child to wait for
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  // Returns true in each child, and false in the parent once it is told to stop.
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

int sidecar(const std::vector<std::string>& arguments) {
#ifdef M_ARENA_MAX
  mallopt(M_ARENA_MAX, 1);  // so that what one thread frees, the next can use
#endif
  std::signal(SIGPIPE, SIG_IGN);  // a log reader that goes away must not take us with it

  std::vector<const char*> argv{"rootward sidecar"};
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  Operator app;
  bool supervise = false;
  app.flags().add("supervise", supervise,
                  "Start again after a crash or a failure to start, so that our Pod stays ready");
  std::exception_ptr bad_flag;
  try {
    if (!app.parse_flags(static_cast<int>(argv.size()), argv.data(), as_invoked(kAbout))) return 0;
  } catch (const Error&) {
    bad_flag = std::current_exception();
    supervise = supervise || std::count(arguments.begin(), arguments.end(), "--supervise") > 0;
  }
  if (supervise && !Supervisor().fork_children()) return 0;
  if (bad_flag) std::rethrow_exception(bad_flag);

  const std::stop_token stop = stop_on_signals();
  app.expose_metrics();
  app.track_rollouts();
  app.run(stop);
  return 0;
}

}  // namespace rootward::cli
