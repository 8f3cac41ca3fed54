// A Schedule that workers can wait on, with a controller's metrics under controller-runtime's
// names. Thread-safe.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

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

  void add(const Key& key);
  std::optional<Key> take(const std::stop_token& stop);  // waits; empty once `stop` fires

  // One of these ends each turn. The last two return the wait before the next.
  void succeeded(const Key& key, std::optional<Duration> again);
  Duration failed(const Key& key);
  Duration postponed(const Key& key);  // backs off, but is no error

  void update_gauges();  // call it before a scrape

 private:
  struct Meters;
  Duration back_off(const Key& key, Duration at_most);
  void end_turn(const Key& key, Instant now);

  std::unique_ptr<Meters> meters_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Schedule schedule_;
  std::map<Key, Instant> running_;
  std::uint64_t adds_counted_ = 0;
};

}  // namespace rootward::detail
