// What `rootward status` needs of its process: a place to show progress, signals and a time limit.
// For the main thread only.
#pragma once

#include <termios.h>

#include <optional>
#include <stop_token>
#include <thread>

#include "status/output/progress_view.hpp"

namespace rootward::cli {

void warn(const Lines& warnings);  // on standard error

bool is_github_actions();
// Its runner obeys "##[" anywhere in a line and "::" at the start of one, so there those are broken
// up. `hash` is how the text's format can write "#".
std::string without_ci_commands(std::string text, std::string_view hash = "# ");

// From now on, a signal that would end the process fires each Deadline instead.
void catch_signals();
// Ends the process as that signal would have, if there was one.
void die_if_signalled();
bool signalled();
// By Ctrl-C at a terminal. A CI system ends a job with the same signal, and wants the report.
bool interrupted_by_person();

// Whether a person reads standard output. Some CI systems give their jobs a terminal too.
bool output_is_private();

class Deadline {
 public:
  explicit Deadline(Duration limit);  // zero: none. A signal that came before does not fire it

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread timer_;
};

// Draws the live view while `descriptor` is a terminal that we are in the foreground of, and
// otherwise writes the plain lines. It leaves the terminal as it found it, also on Ctrl-Z.
class Display {
 public:
  explicit Display(int descriptor);
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;
  ~Display();

  void show(const ProgressView& view, const Lines& news);
  // Erases the live view, so that something else can be written.
  void clear();

 private:
  bool live() const;
  Canvas measure() const;
  void write(std::string_view bytes) const;

  const int descriptor_;
  const bool capable_;
  std::optional<termios> saved_;  // while the live view is up
  Canvas canvas_;
  Lines shown_;
};

}  // namespace rootward::cli
