// Child processes that inherit nothing and never outlive their parent. Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rootward/kube/time.hpp"

namespace rootward::testing {

using Arguments = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

struct ProcessOptions {
  Environment env{};          // all that the child gets
  std::string input{};        // its standard input
  std::string directory{};    // empty: ours
  bool merge_output = false;  // standard error goes into out() too, in order
};

class Process {
 public:
  // A program without a slash is looked for on our PATH. Throws Error (BadInput) if it cannot run.
  explicit Process(const Arguments& argv, const ProcessOptions& options = {});
  Process(Process&&) noexcept;
  Process& operator=(Process&&) noexcept;
  ~Process();  // kills it and its process group, and waits

  int pid() const;
  bool running() const;
  void signal(int number) const;  // does nothing once it has ended

  // The exit code, or 128 plus the signal that ended it. Empty if it is still running.
  std::optional<int> wait(Duration timeout = std::chrono::seconds(60)) const;
  // SIGTERM, then SIGKILL after `grace`. Returns the exit code.
  int terminate(Duration grace = std::chrono::seconds(30)) const;

  // All that it has written so far.
  std::string out() const;
  std::string err() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

struct RunOptions {
  Environment env{};
  std::string input{};
  Duration timeout = std::chrono::seconds(120);
  std::string directory{};
};

struct RunResult {
  int exit_code = 0;
  std::string out{};
  std::string err{};
};

// Runs a program to its end. Throws Error (Timeout), with its output, if that takes too long.
RunResult run(const Arguments& argv, const RunOptions& options = {});

}  // namespace rootward::testing
