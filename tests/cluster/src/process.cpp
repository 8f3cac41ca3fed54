#include "rootward/testing/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include "rootward/base/strings.hpp"
#include "rootward/kube/error.hpp"
#include "system.hpp"

namespace rootward::testing {
namespace {

// Files rather than pipes: nobody has to drain them, and a child can never block on one.
Descriptor memory_file(std::string_view content = {}) {
  const Descriptor created(memfd_create("rootward", MFD_CLOEXEC));
  // Above the standard three, which may be closed here and are about to be replaced in the child.
  Descriptor file(fcntl(created.get(), F_DUPFD_CLOEXEC, 3));
  if (file.get() < 0) throw_errno("make a file for a child's input or output");
  for (std::size_t done = 0; done < content.size();) {
    const auto count =
        pwrite(file.get(), content.data() + done, content.size() - done, static_cast<off_t>(done));
    if (count < 0) throw_errno("write a child's input");
    done += count;
  }
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string contents(const Descriptor& file) {
  std::string text;
  std::array<char, 16384> buffer{};
  for (;;) {
    const auto count =
        pread(file.get(), buffer.data(), buffer.size(), static_cast<off_t>(text.size()));
    if (count <= 0) return text;
    text.append(buffer.data(), count);
  }
}

std::vector<char*> pointers(std::vector<std::string>& strings) {
  std::vector<char*> result;
  result.reserve(strings.size() + 1);
  for (auto& text : strings) result.push_back(text.data());
  result.push_back(nullptr);
  return result;
}

std::string locate(const Arguments& argv) {
  if (argv.empty()) throw Error(ErrorCode::BadInput, "cannot run an empty command");
  if (detail::contains(argv[0], "/")) return argv[0];
  if (auto path = find_on_path(argv[0])) return *path;
  throw Error(ErrorCode::BadInput,
              fmt::format("cannot run {}: it is not on PATH", detail::in_quotes(argv[0])));
}

// All prepared before the fork, since the child of a threaded program may not allocate.
struct Launch {
  const char* program;
  char* const* argv;
  char* const* env;
  const char* directory;
  std::array<int, 3> streams;
  int failure_pipe;
  pid_t parent;
};

[[noreturn]] void become(const Launch& launch) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != launch.parent) _exit(127);
  // A group of its own keeps a terminal's Ctrl-C away, so that the parent can stop it in order.
  setpgid(0, 0);
  struct sigaction by_default{};
  by_default.sa_handler = SIG_DFL;
  for (int number = 1; number < NSIG; ++number) sigaction(number, &by_default, nullptr);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (int stream = 0; stream < 3; ++stream) dup2(launch.streams[stream], stream);
  if (close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) != 0) {
    for (int other = 3; other < 4096; ++other) fcntl(other, F_SETFD, FD_CLOEXEC);
  }
  if (*launch.directory == '\0' || chdir(launch.directory) == 0) {
    execve(launch.program, launch.argv, launch.env);
  }
  const int cause = errno;
  _exit(write(launch.failure_pipe, &cause, sizeof cause) < 0 ? 126 : 127);
}

}  // namespace

// The death signal fires when the forking *thread* ends, so each child has a thread that forks it
// and then stays for exactly as long as it lives.
class Process::Impl {
 public:
  Impl(Arguments argv, const ProcessOptions& options) {
    const auto program = locate(argv);
    std::vector<std::string> variables;
    for (const auto& [name, value] : options.env)
      variables.push_back(fmt::format("{}={}", name, value));
    const auto argument_pointers = pointers(argv);
    const auto variable_pointers = pointers(variables);
    const auto input = memory_file(options.input);

    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("make a pipe");
    const Descriptor failures(ends[0]);
    std::optional<Descriptor> childs_end(ends[1]);
    const Launch launch{program.c_str(),
                        argument_pointers.data(),
                        variable_pointers.data(),
                        options.directory.c_str(),
                        {input.get(), out.get(), options.merge_output ? out.get() : err.get()},
                        ends[1],
                        getpid()};
    keeper_ = std::thread([this, launch] { keep(launch); });

    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return pid != 0; });
    int cause = fork_error_;
    lock.unlock();
    childs_end.reset();
    while (read(failures.get(), &cause, sizeof cause) < 0 && errno == EINTR) {
    }
    if (cause != 0) {
      keeper_.join();
      errno = cause;
      throw_errno(fmt::format("run {}{}{}", detail::in_quotes(program),
                              options.directory.empty() ? "" : " in ", options.directory));
    }
  }

  ~Impl() {
    signal(SIGKILL);
    keeper_.join();
  }

  void signal(int number) {
    const std::lock_guard lock(mutex_);
    if (exit_code_) return;
    kill(pid, number);
    // On a busy machine, its threads go on working for a while after the signal is sent.
    siginfo_t ignored{};
    if (number == SIGSTOP) waitid(P_PID, pid, &ignored, WSTOPPED | WEXITED | WNOWAIT);
  }

  std::optional<int> wait(Duration timeout) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, timeout, [this] { return exit_code_.has_value(); });
    return exit_code_;
  }

  const Descriptor out = memory_file();
  const Descriptor err = memory_file();
  pid_t pid = 0;  // fixed once constructed

 private:
  void keep(const Launch& launch) {
    // Signals meant for the program should not land on this thread, nor in the child before exec.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    const pid_t child = fork();
    if (child == 0) become(launch);
    const int cause = child < 0 ? errno : 0;
    {
      const std::lock_guard lock(mutex_);
      pid = child;
      fork_error_ = cause;
    }
    changed_.notify_all();
    if (child < 0) return;

    // Reap only under the lock: until then its id cannot be reused, so signalling it is safe.
    siginfo_t ended{};
    while (waitid(P_PID, child, &ended, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
    }
    const std::lock_guard lock(mutex_);
    kill(-child, SIGKILL);
    waitpid(child, nullptr, 0);
    exit_code_ = ended.si_code == CLD_EXITED ? ended.si_status : 128 + ended.si_status;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  int fork_error_ = 0;
  std::optional<int> exit_code_;
  std::thread keeper_;
};

Process::Process(const Arguments& argv, const ProcessOptions& options)
    : impl_(std::make_unique<Impl>(argv, options)) {}
Process::Process(Process&&) noexcept = default;
Process& Process::operator=(Process&&) noexcept = default;
Process::~Process() = default;

int Process::pid() const {
  return impl_->pid;
}
bool Process::running() const {
  return !impl_->wait(Duration::zero());
}
void Process::signal(int number) const {
  impl_->signal(number);
}
std::optional<int> Process::wait(Duration timeout) const {
  return impl_->wait(timeout);
}
std::string Process::out() const {
  return contents(impl_->out);
}
std::string Process::err() const {
  return contents(impl_->err);
}

int Process::terminate(Duration grace) const {
  signal(SIGTERM);
  auto code = wait(grace);
  while (!code) {
    signal(SIGKILL);
    code = wait();
  }
  return *code;
}

RunResult run(const Arguments& argv, const RunOptions& options) {
  const Process child(argv,
                      {.env = options.env, .input = options.input, .directory = options.directory});
  const auto code = child.wait(options.timeout);
  if (!code) {
    throw Error(ErrorCode::Timeout,
                fmt::format("{} did not end within {}. Its output ends:\n{}{}",
                            detail::join(argv, " "), format_duration(options.timeout),
                            tail(child.out(), 30), tail(child.err(), 30)));
  }
  return {*code, child.out(), child.err()};
}

}  // namespace rootward::testing
