#include "status/output/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <iostream>
#include <utility>

#include "rootward/base/backoff.hpp"
#include "rootward/base/environment.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::cli {
namespace {

using detail::environment;

constexpr auto kSignalPoll = std::chrono::milliseconds(50);

std::atomic<int> ending_signal = 0;
std::atomic<bool> suspend_wanted = false;

// For one delivery, so that a second Ctrl-C always works. What nohup has us ignore stays ignored.
void handle_once(int number, void (*handler)(int)) {
  struct sigaction action{};
  if (sigaction(number, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) return;
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  sigaction(number, &action, nullptr);
}

void catch_suspension() {
  handle_once(SIGTSTP, [](int) { suspend_wanted = true; });
}

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = environment(name);
    if (!locale.empty()) return detail::contains(detail::lowercase(locale), "utf");
  }
  return false;
}

}  // namespace

void warn(const Lines& warnings) {
  for (const std::string& text : warnings)
    std::cerr << without_ci_commands("rootward: warning: " + printable(text) + "\n");
}

bool is_github_actions() {
  return environment("GITHUB_ACTIONS") == "true";
}

std::string without_ci_commands(std::string text, std::string_view hash) {
  if (!is_github_actions()) return text;
  std::string result;
  bool line_is_blank = true;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(1)) {
    if (line_is_blank && rest.starts_with("::")) result += "| ";
    result += rest.starts_with("##[") ? hash : rest.substr(0, 1);
    line_is_blank = rest.front() == '\n' || (line_is_blank && rest.front() == ' ');
  }
  return result;
}

void catch_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    handle_once(number, [](int caught) { ending_signal = caught; });
  }
}

void die_if_signalled() {
  if (ending_signal != 0) std::raise(ending_signal);
}

bool signalled() {
  return ending_signal != 0;
}

bool interrupted_by_person() {
  return (ending_signal == SIGINT || ending_signal == SIGQUIT) && output_is_private();
}

bool output_is_private() {
  const std::string ci = environment("CI");
  return ::isatty(STDOUT_FILENO) == 1 && (ci.empty() || ci == "false" || ci == "0");
}

Deadline::Deadline(Duration limit)
    : timer_([this, limit, earlier = ending_signal.load()](const std::stop_token& done) {
        using Clock = std::chrono::steady_clock;
        const auto end = limit == Duration() ? Clock::time_point::max() : Clock::now() + limit;
        while (ending_signal == earlier && Clock::now() < end) {
          const auto pause = std::min<Clock::duration>(end - Clock::now(), kSignalPoll);
          if (!detail::sleep_for(std::chrono::ceil<Duration>(pause), done)) break;
        }
        source_.request_stop();
      }) {}

Display::Display(int descriptor)
    : descriptor_(descriptor),
      capable_(::isatty(descriptor) == 1 && environment("TERM") != "dumb") {
  if (capable_) catch_suspension();
}

Display::~Display() {
  clear();
  if (capable_) handle_once(SIGTSTP, SIG_DFL);
}

bool Display::live() const {
  if (!capable_) return false;
  const pid_t foreground = ::tcgetpgrp(descriptor_);
  return foreground <= 0 || foreground == ::getpgrp();
}

Canvas Display::measure() const {
  Canvas canvas{.colour = environment("NO_COLOR").empty(), .unicode = locale_is_utf8()};
  winsize size{};
  if (::ioctl(descriptor_, TIOCGWINSZ, &size) != 0) return canvas;
  if (size.ws_col > 0) canvas.columns = size.ws_col;
  if (size.ws_row > 0) canvas.rows = size.ws_row;
  return canvas;
}

void Display::show(const ProgressView& view, const Lines& news) {
  if (suspend_wanted.exchange(false)) {
    clear();
    std::raise(SIGTSTP);
    catch_suspension();
  }
  if (!live()) {
    for (const std::string& line : news) write(without_ci_commands(line + "\n"));
    return;
  }
  const Canvas canvas = measure();
  if (std::exchange(canvas_, canvas) != canvas) clear();
  Lines frame = view.frame(canvas);
  if (frame == shown_) return;

  std::string bytes;
  if (termios modes{}; !saved_ && ::tcgetattr(descriptor_, &modes) == 0) {
    saved_ = modes;
    modes.c_lflag &= ~static_cast<tcflag_t>(ECHO | ECHONL);  // an echoed key would move the cursor
    ::tcsetattr(descriptor_, TCSANOW, &modes);
    bytes = "\x1b[?25l";
  }
  // The cursor rests on the view's first line, which is the one place that is still known after a
  // resize has rewrapped the rest. Wrapping is off in case one comes while we draw.
  bytes += "\x1b[?7l\r" + detail::join(frame, "\x1b[K\r\n") + "\x1b[J\r";
  if (frame.size() > 1) bytes += fmt::format("\x1b[{}A", frame.size() - 1);
  write(bytes + "\x1b[?7h");
  shown_ = std::move(frame);
}

void Display::clear() {
  if (!saved_) return;
  // Erasing downwards from the screen's corner would make tmux and others save it to scrollback.
  write("\r \x1b[J\r\x1b[K\x1b[?25h");
  ::tcsetattr(descriptor_, TCSANOW, &*saved_);
  saved_.reset();
  shown_.clear();
}

// Progress that cannot be shown is no reason to stop; the report's own write is checked.
void Display::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

}  // namespace rootward::cli
