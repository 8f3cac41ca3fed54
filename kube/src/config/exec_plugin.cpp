#include "exec_plugin.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include "rootward/base/strings.hpp"
#include "rootward/kube/documents.hpp"
#include "rootward/kube/error.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::detail {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t kMaxOutputBytes = std::size_t{1} << 20;

[[noreturn]] void fail_plugin(const ExecPlugin& plugin, const std::string& why) {
  throw Error(ErrorCode::Unauthorized, plugin.title() + " " + why);
}

Words variables_for(const ExecPlugin& plugin) {
  Json spec{{"interactive", plugin.interactive()}};
  if (!plugin.cluster.is_null()) spec.set("cluster", plugin.cluster);
  auto added = plugin.variables;
  added["KUBERNETES_EXEC_INFO"] =
      Json{{"kind", "ExecCredential"}, {"apiVersion", plugin.api_version}, {"spec", spec}}.dump();
  Words all;
  for (char** ours = environ; ours != nullptr && *ours != nullptr; ++ours) {
    const std::string entry = *ours;
    if (!added.contains(entry.substr(0, entry.find('=')))) all.push_back(entry);
  }
  for (const auto& [name, value] : added) all.push_back(fmt::format("{}={}", name, value));
  return all;
}

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

bool has_terminal() {
  const int terminal = ::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  return terminal >= 0 && ::close(terminal) == 0;
}

// A process whose standard output we read. Its standard error is ours.
class Child {
 public:
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (pid_ > 0) {
      ::kill(own_group_ ? -pid_ : pid_, SIGKILL);
      while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
      }
    }
    if (output_ >= 0) ::close(output_);
  }

  // Returns an errno, or 0.
  int start(Words arguments, Words variables, bool share_input) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return errno;
    output_ = ends[0];
    posix_spawn_file_actions_t files{};
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    if (!share_input) posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);

    // Signals that our program blocks or ignores would stay so in the plugin.
    posix_spawnattr_t settings{};
    posix_spawnattr_init(&settings);
    sigset_t signals{};
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&settings, &signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGCHLD);
    posix_spawnattr_setsigdefault(&settings, &signals);
    posix_spawnattr_setflags(&settings,
                             static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                (own_group_ ? POSIX_SPAWN_SETPGROUP : 0)));
    pid_t pid = 0;
    const int error = posix_spawnp(&pid, arguments.front().c_str(), &files, &settings,
                                   pointers_to(arguments).data(), pointers_to(variables).data());
    if (error == 0) pid_ = pid;
    posix_spawnattr_destroy(&settings);
    posix_spawn_file_actions_destroy(&files);
    ::close(ends[1]);
    return error;
  }

  // Waits a moment for output. False once the process has ended and all of it is read; waiting for
  // the pipe to close instead would hang on an agent that the plugin leaves running.
  bool read_some(std::string& out) {
    // In a program that reaps all its children this fails, and the output alone decides.
    if (pid_ > 0 && ::waitpid(pid_, &status_, WNOHANG) != 0) pid_ = 0;
    pollfd watched{output_, POLLIN, 0};
    if (::poll(&watched, 1, pid_ > 0 ? 10 : 0) == 0) return pid_ > 0;
    if (watched.revents == 0) return true;  // a signal came
    std::array<char, 16384> piece{};
    const auto size = ::read(output_, piece.data(), piece.size());
    if (size > 0) out.append(piece.data(), static_cast<std::size_t>(size));
    if (size == 0) ::close(std::exchange(output_, -1));
    return true;
  }

  int status() const { return status_; }

 private:
  // A group lets us end its children too, but would cut it off from a terminal's prompts and
  // Ctrl-C.
  const bool own_group_ = !has_terminal();
  pid_t pid_ = 0;
  int output_ = -1;
  int status_ = 0;
};

std::string output_of(const ExecPlugin& plugin, Duration timeout, const std::stop_token& stop) {
  Words arguments = plugin.arguments;
  arguments.insert(arguments.begin(), plugin.command);
  Child child;
  const int error = child.start(arguments, variables_for(plugin), plugin.interactive());
  if (error == ENOENT) {
    Words hint;
    for (const auto line : split(plugin.install_hint, '\n')) {
      if (!trimmed(line).empty()) hint.push_back(printable(trimmed(line)));
    }
    fail_plugin(plugin,
                fmt::format("was not found. {}",
                            hint.empty() ? "Install it, or give its full path as exec.command"
                                         : join(hint, " ")));
  }
  if (error != 0)
    fail_plugin(plugin, fmt::format("cannot be run: {}", std::generic_category().message(error)));

  const auto deadline = std::chrono::steady_clock::now() + timeout;
  std::string output;
  while (child.read_some(output)) {
    if (stop.stop_requested()) throw Error(ErrorCode::Stopped, plugin.title() + " was stopped");
    if (output.size() > kMaxOutputBytes) fail_plugin(plugin, "printed over 1 MiB");
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(ErrorCode::Timeout, fmt::format("{} did not finish within {}", plugin.title(),
                                                  format_duration(timeout)));
    }
  }
  const int status = child.status();
  if (WIFSIGNALED(status))
    fail_plugin(plugin, fmt::format("was ended by signal {}", WTERMSIG(status)));
  if (WEXITSTATUS(status) != 0) {
    fail_plugin(plugin,
                fmt::format("failed with exit code {}. Its own message is on standard error; "
                            "you may need to log in again",
                            WEXITSTATUS(status)));
  }
  return output;
}

Json only_document(std::string_view output) try {
  const std::vector<Json> documents = parse_documents(output, RepeatedKeys::KeepLast);
  return documents.size() == 1 ? documents.front() : nullptr;
} catch (const Error&) {
  return nullptr;  // the parser's message could hold a piece of the token
}

}  // namespace

ExecCredential credential_in(const ExecPlugin& plugin, std::string_view output) {
  const Json answer = only_document(output);
  if (answer["kind"] != "ExecCredential") {
    fail_plugin(plugin, "did not print an ExecCredential, and nothing else, on standard output");
  }
  if (answer["apiVersion"] != plugin.api_version) {
    fail_plugin(
        plugin,
        fmt::format(
            "did not answer in {}. Update it, or set exec.apiVersion to the version that it prints",
            plugin.api_version));
  }
  const Json& status = answer["status"];
  ExecCredential credential{.token = std::string(trimmed(status["token"].string_or(""))),
                            .identity = {status["clientCertificateData"].string_or(""),
                                         status["clientKeyData"].string_or("")}};
  const http::KeyPair& identity = credential.identity;
  if (identity.certificate_pem.empty() != identity.key_pem.empty()) {
    fail_plugin(plugin, "gave only one of clientCertificateData and clientKeyData");
  }
  if (credential.token.empty() && identity.key_pem.empty()) {
    fail_plugin(plugin, "gave neither a token nor a client certificate");
  }
  if (const Json& expiry = status["expirationTimestamp"]; !expiry.is_null()) {
    credential.expiry = parse_time(expiry.string_or(""));
    if (!credential.expiry) fail_plugin(plugin, "gave an expirationTimestamp that is not RFC 3339");
  }
  return credential;
}

std::string ExecPlugin::title() const {
  return "the credential plugin " + in_quotes(command);
}

bool ExecPlugin::interactive() const {
  return terminal != Terminal::Never && ::isatty(STDIN_FILENO) == 1;
}

ExecCredential run_plugin(const ExecPlugin& plugin, Duration timeout, const std::stop_token& stop) {
  if (plugin.terminal == ExecPlugin::Terminal::Always && !plugin.interactive()) {
    fail_plugin(plugin, "has interactiveMode: Always, and standard input is not a terminal");
  }
  return credential_in(plugin, output_of(plugin, timeout, stop));
}

}  // namespace rootward::detail
