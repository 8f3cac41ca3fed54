// What the harness's files share about the operating system.
#pragma once

#include <unistd.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "rootward/testing/process.hpp"

namespace rootward::testing {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

// Throws Error: "cannot ATTEMPT: what errno says".
[[noreturn]] void throw_errno(std::string_view attempt);

std::optional<std::string> find_on_path(std::string_view name);

// Holds a name against every process on this machine, until it is closed. Empty if it is taken.
std::optional<Descriptor> reserve(std::string_view name);

// The last `count` lines.
std::string_view tail(std::string_view text, std::size_t count);

// Waits until `ready` holds. Throws Error, with the end of its log, if the server ends or stalls.
void await_server(std::string_view name, const Process& server, const std::function<bool()>& ready);

// Calls `start`, which picks its ports, and again if it throws because someone took one first.
void retry_taken_ports(const std::function<void()>& start);

// wait_until, but throws Error (Timeout): "gave up waiting for WHAT".
void await(std::string_view what, const std::function<bool()>& condition);

}  // namespace rootward::testing
