#include "wait.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fmt/core.h>
#include <algorithm>
#include <system_error>

#include "limits.hpp"

namespace rootward::http {

namespace chrono = std::chrono;

constexpr int kManyBytes = 256 << 10;

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

Wait::Wait(std::stop_token stop) : stop_(std::move(stop)) {}

void Wait::allow(chrono::milliseconds time, const char* goal, chrono::milliseconds each) {
  allowed_ = std::min(time, kLongestTimeout);
  left_ = allowed_;
  each_ = each;
  goal_ = goal;
}

void Wait::check_stop() const {
  if (stop_.stop_requested()) throw Failure(Failure::Type::Stopped, "stopped");
}

bool Wait::poll(int descriptor, short events, chrono::nanoseconds time) {
  // A stop shuts the socket down. A second descriptor for waking would double each watch's count.
  const std::stop_callback interrupt(stop_, [descriptor] {
    if (::shutdown(descriptor, SHUT_RDWR) != 0 && errno == ENOTSOCK) eventfd_write(descriptor, 1);
  });
  check_stop();
  pollfd watched{descriptor, events, 0};
  const auto slice =
      chrono::ceil<chrono::milliseconds>(std::min<chrono::nanoseconds>(time, chrono::hours(1)));
  const auto began = chrono::steady_clock::now();
  const int ready = ::poll(&watched, 1, static_cast<int>(slice.count()));
  if (ready < 0 && errno != EINTR) fail_with_errno("cannot wait for the server", errno);
  left_ -= chrono::steady_clock::now() - began;
  check_stop();
  return ready > 0;
}

bool Wait::wait_for_batch(int socket) {
  set_low_water(socket, kManyBytes);
  const bool many = poll(socket, POLLIN, gather_);
  set_low_water(socket, 1);
  return many;
}

void Wait::until_ready(int descriptor, short events) {
  if (busy_ && events == POLLIN && left_ > 2 * gather_ && wait_for_batch(descriptor)) return;
  const chrono::nanoseconds at_first = left_;
  const bool capped = each_ > chrono::milliseconds(0) && each_ < left_;
  const chrono::nanoseconds spare = capped ? left_ - each_ : chrono::nanoseconds(0);
  while (left_ > spare) {
    if (!poll(descriptor, events, left_ - spare)) continue;
    busy_ = at_first - left_ < gather_;
    return;
  }
  throw timed_out(goal_, capped ? each_ : allowed_);
}

Failure timed_out(const char* goal, chrono::milliseconds time) {
  const auto count = time.count();
  const bool whole = count % 1000 == 0;
  return {Failure::Type::Timeout, fmt::format("no {} within {} {}", goal,
                                              whole ? count / 1000 : count, whole ? "s" : "ms")};
}

void set_low_water(int socket, int bytes) {
  setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &bytes, sizeof bytes);
}

void fail_with_errno(const std::string& what, int error) {
  const std::string message = what + ": " + std::generic_category().message(error);
  if (error == ECONNRESET || error == EPIPE) throw Hangup(message);
  throw Failure(Failure::Type::Network, message);
}

}  // namespace rootward::http
