// Events that could not be written yet, and when to try each again. Each namespace has a back-off
// of its own, so that one that rejects Events delays no other. It does no I/O, and belongs to one
// thread at a time.
#pragma once

#include <list>
#include <map>

#include "event_policy.hpp"
#include "rootward/base/backoff.hpp"

namespace rootward::detail {

struct PendingEvent {
  Event event{};
  EventSeries::Occurrence occurrence{};
  std::optional<EventSeries::Instant> expiry{};  // set when it is first held
};

class HeldEvents {
 public:
  using Instant = EventSeries::Instant;

  explicit HeldEvents(std::size_t capacity) : capacity_(capacity) {}

  // It goes last, so that one that is always rejected does not block the rest.
  // False if an Event was dropped for it: the first that is not essential, if there is one.
  bool hold(PendingEvent pending, Instant now);
  void forget(const std::string& name);  // a later count of it has come

  std::optional<Instant> next_due() const;
  std::optional<PendingEvent> take(Instant now);
  void expire(Instant now);

  // The outcome of any write to that namespace.
  void failed(const std::string& ns, Instant now);
  void wrote(const std::string& ns, Instant now);
  void retry_all_at(Instant due);

 private:
  struct Retry {
    Instant due{};
    Instant held_since{};
    Backoff backoff{Duration(200), std::chrono::seconds(10)};
    std::size_t waiting = 0;
  };

  std::list<PendingEvent>::iterator remove(std::list<PendingEvent>::iterator place);

  std::size_t capacity_;
  std::list<PendingEvent> events_;
  std::map<std::string, Retry> retries_;  // by namespace
};

}  // namespace rootward::detail
