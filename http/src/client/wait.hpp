// How long a blocking call may wait, and what interrupts it. Belongs to one thread.
#pragma once

#include <chrono>
#include <stop_token>
#include <string>
#include <utility>

#include "rootward/http/failure.hpp"

namespace rootward::http {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

class Wait {
 public:
  explicit Wait(std::stop_token stop);

  // Sets the total time for the waits that follow. `goal` completes "no ... within 10 s".
  // No one of them may take longer than `each`, unless that is zero.
  void allow(std::chrono::milliseconds time, const char* goal, std::chrono::milliseconds each = {});
  // While bytes arrive less than `time` apart, they are read in batches, at most `time` apart.
  // Waking costs more than handling an event does.
  void gather(std::chrono::milliseconds time) { gather_ = time; }
  std::chrono::nanoseconds left() const { return left_; }

  // Each throws Failure when time runs out or the token fires. `descriptor` is a socket, which a
  // stop shuts down, or an eventfd, which a stop signals.
  void until_ready(int descriptor, short events);
  void check_stop() const;

 private:
  bool poll(int descriptor, short events, std::chrono::nanoseconds time);
  bool wait_for_batch(int socket);

  std::stop_token stop_;
  std::chrono::milliseconds allowed_{};
  std::chrono::milliseconds each_{};
  std::chrono::nanoseconds left_{};
  std::chrono::milliseconds gather_{};
  bool busy_ = false;  // the last wait was shorter than `gather_`
  const char* goal_ = "";
};

// "no GOAL within 10 s"
Failure timed_out(const char* goal, std::chrono::milliseconds time);

// Makes poll() wait until the socket has this many bytes.
void set_low_water(int socket, int bytes);

// Throws a Network failure that gives `what` and errno's text.
[[noreturn]] void fail_with_errno(const std::string& what, int error);

}  // namespace rootward::http
