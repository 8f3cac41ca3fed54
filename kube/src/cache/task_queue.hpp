// A few threads that run many tasks, each when it is due. Thread-safe.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace rootward::detail {

class TaskQueue {
 public:
  using Instant = std::chrono::steady_clock::time_point;
  class Task;

  explicit TaskQueue(std::size_t most_threads) : most_threads_(most_threads) {}
  ~TaskQueue();  // its tasks must have gone

 private:
  using Schedule = std::multimap<Instant, Task*>;

  void work();
  void enqueue(Task& task);

  const std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable scheduled_;
  std::condition_variable finished_;
  Schedule schedule_;  // never holds a task that is running
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

// It never runs on two threads at once.
class TaskQueue::Task {
 public:
  Task(TaskQueue& queue, std::function<void()> run);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() { cancel(); }

  // Of several calls before a run starts, the earliest time counts.
  void run_at(Instant due);
  // Waits for a run that has started. No other follows.
  void cancel();

 private:
  friend class TaskQueue;

  TaskQueue& queue_;
  const std::function<void()> run_;
  // Guarded by the queue's mutex.
  std::optional<Instant> due_;
  std::optional<Schedule::iterator> place_;
  bool running_ = false;
  bool cancelled_ = false;
};

}  // namespace rootward::detail
