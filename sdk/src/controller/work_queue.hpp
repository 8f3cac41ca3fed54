// A Schedule that workers can wait on, with a controller's metrics under controller-runtime's
// names. Thread-safe.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "cause.hpp"
#include "schedule.hpp"

namespace prometheus {
class Registry;
}

namespace rootward::detail {

class WorkQueue {
 public:
  // `registry` must outlive it.
  WorkQueue(Schedule schedule, const std::string& name, int workers,
            prometheus::Registry& registry);
  ~WorkQueue();

  struct Turn {
    Key key{};
    Causes causes{};
  };

  void add(const Key& key, Wake wake, Cause cause);
  std::optional<Turn> take(const std::stop_token& stop);  // waits; empty once `stop` fires

  // One of these ends each turn, and its worker then calls take(). A Duration is the wait before
  // the next.
  // succeeded() is true once, when the key has asked to run again at once too many times in a row.
  bool succeeded(const Key& key, std::optional<Duration> again);
  Duration failed(const Key& key);
  Duration postponed(const Key& key);  // backs off, but is no error
  void gave_up(const Key& key);        // an error, which waits for a change

  void defer(const Turn& turn, Duration wait);  // it did not run, and keeps its causes

  void count_triggers(const Causes& causes);
  bool busy();  // some turn has not ended
  bool idle();  // none runs or is due

  void update_gauges();  // call it before a scrape

 private:
  struct Metrics;
  Duration back_off(const Key& key, Duration at_most);
  std::optional<Duration> slowed_down(const Key& key, std::optional<Duration> again);
  void end_turn(const Key& key, Instant now);

  std::unique_ptr<Metrics> metrics_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Schedule schedule_;
  std::map<Key, Instant> running_;
  std::map<Key, Causes> causes_;           // of each key's next turn
  std::set<Key> deferred_;                 // whose timer is ours, and so no trigger
  std::map<Key, int> immediate_requeues_;  // how many turns in a row have asked for another at once
  std::uint64_t adds_counted_ = 0;
};

}  // namespace rootward::detail
