// The Event recorder's decisions: what to keep when the queue is full, and which repeats to write.
// Neither does I/O, and each belongs to one thread at a time.
#pragma once

#include <chrono>
#include <list>
#include <optional>
#include <unordered_map>

#include "rootward/kube/event_recorder.hpp"

namespace rootward::detail {

class EventQueue {
 public:
  explicit EventQueue(std::size_t capacity) : capacity_(capacity) {}

  // False if an Event was dropped: the oldest that is not essential, which may be this one.
  bool push(Event event);
  Event pop();
  bool empty() const { return events_.empty(); }

 private:
  std::size_t capacity_;
  std::list<Event> events_;
  std::list<std::list<Event>::iterator> expendable_;
};

// Unnamed Events, as client-go treats them: repeats are counted, and each subject is rate-limited.
class EventSeries {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  struct Occurrence {
    std::string name{};
    int count = 0;
    bool written = false;  // under this name, before
  };

  // Counts it. Null if the subject is over its rate limit. Valid until the next call.
  Occurrence* admit(const Event& event, Instant now);

 private:
  std::unordered_map<std::uint64_t, Occurrence> occurrences_;
  std::unordered_map<std::uint64_t, Instant> spent_until_;
};

}  // namespace rootward::detail
