// Decides what a watch does next. Outcomes and the time go in, steps come out; it does no I/O.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "rootward/base/backoff.hpp"
#include "rootward/kube/error.hpp"

namespace rootward::detail {

// Compares two resourceVersions. An aggregated API's need not be numbers, and then neither is
// earlier.
bool is_earlier(std::string_view version, std::string_view than);

class WatchStateMachine {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  struct Step {
    enum class Action {
      List,
      Check,  // ask for the server's newest version
      Watch,
    };
    Action action = Action::List;
    Duration delay{};  // to wait first
    std::string version{};
    std::chrono::seconds length{};  // of the watch
  };

  explicit WatchStateMachine(std::uint64_t seed);

  Step next(Instant now);

  void listed(std::string version, Instant now);
  void checked(std::string_view newest_version);
  void opened(Instant now);
  void advanced(std::string version);  // by an event or a bookmark
  void ended(Instant now);
  void timed_out(Instant now);
  void failed(ErrorCode code, Instant now);

  // Whether a watch is open, and has been for long enough to show a healthy server.
  bool lasted(Instant now) const;

 private:
  bool close(Instant now);  // returns lasted()

  Backoff backoff_;
  std::string version_;       // empty: a list comes next
  bool needs_check_ = false;  // the server may not be the one that gave us that version
  bool got_events_ = false;   // the last watch delivered an event or a bookmark
  Duration delay_{};
  std::chrono::seconds length_{};  // of the last watch
  Instant check_at_{};             // at the latest, while watches bring nothing
  Instant relist_at_{};
  std::optional<Instant> opened_at_;
};

}  // namespace rootward::detail
