// Which key to reconcile when: the work queue's decisions, with no clock, thread or lock. A turn is
// one reconcile of one key.
#pragma once

#include <chrono>
#include <list>
#include <map>
#include <optional>
#include <set>

#include "rootward/base/backoff.hpp"
#include "rootward/kube/kind.hpp"

namespace rootward::detail {

using Instant = std::chrono::steady_clock::time_point;

// Why a key is queued. A status that this process wrote does not end the backoff after a failure.
enum class Wake { Change, OwnStatus };

// A change that has just happened goes ahead of the backlog: lists, retries and timers.
enum class Lane { Fresh, Backlog };

class Schedule {
 public:
  struct Turn {
    Key key{};
    Instant due{};       // since when it has waited for a worker
    bool timer = false;  // its delay has passed
    bool after_failure = false;
  };

  Schedule(Duration first_retry, Duration longest_retry, std::uint64_t seed);
  Schedule(Schedule&&) = default;

  // The key gets one more turn, however often it is added until then, and whatever its backoff.
  void add(const Key& key, Instant now, Lane lane = Lane::Fresh);
  // The same, unless its last or current turn fails.
  void add_unless_failing(const Key& key, Instant now, Lane lane = Lane::Fresh);
  // The key that has waited longest in its lane. The backlog gets at least one turn in four. No one
  // else gets the key until one of the next four is called.
  std::optional<Turn> take(Instant now);
  void succeeded(const Key& key, std::optional<Duration> again, Instant now);
  Duration failed(const Key& key, Instant now, Duration at_most = Duration::max());  // the wait
  void gave_up(const Key& key, Instant now);  // it failed, and waits for add()

  void deferred(const Key& key, Duration wait, Instant now);  // it did not run

  std::optional<Instant> next_timer() const;
  std::size_t depth() const { return fresh_.size() + backlog_.size(); }
  std::uint64_t adds() const { return adds_; }  // that were not merged with another
  std::size_t keys_held() const { return states_.size(); }

 private:
  using Line = std::list<const Key*>;  // they point into `states_`
  struct State {
    bool running = false;
    bool timer_fired = false;
    std::optional<Lane> added_unless_failing{};  // during this turn
    std::optional<Instant> wanted{};             // it is in line, or will be when its turn ends
    Lane lane = Lane::Fresh;
    Line::iterator place{};
    std::optional<Instant> timer{};
    Duration ceiling{};  // of its last wait; zero unless its last turn failed
  };

  Line& line(Lane lane) { return lane == Lane::Fresh ? fresh_ : backlog_; }
  void end_turn(const Key& key, std::optional<Duration> again, Instant now);
  void fire_timers(Instant now);
  void want(const Key& key, Instant since, Lane lane);

  Duration first_retry_;
  Duration longest_retry_;
  Backoff jitter_;
  std::map<Key, State> states_;
  Line fresh_;
  Line backlog_;
  int overtakings_ = 0;  // of the first in the backlog
  std::set<std::pair<Instant, Key>> timers_;
  std::uint64_t adds_ = 0;
};

}  // namespace rootward::detail
