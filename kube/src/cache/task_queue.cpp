#include "task_queue.hpp"

namespace rootward::detail {

TaskQueue::~TaskQueue() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  scheduled_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void TaskQueue::work() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    if (schedule_.empty()) {
      scheduled_.wait(lock);
      continue;
    }
    const auto [due, task] = *schedule_.begin();
    if (due > std::chrono::steady_clock::now()) {
      scheduled_.wait_until(lock, due);
      continue;
    }
    schedule_.erase(schedule_.begin());
    task->due_.reset();
    task->place_.reset();
    task->running_ = true;
    if (!schedule_.empty()) scheduled_.notify_one();  // an idle thread must mind the next
    lock.unlock();
    task->run_();
    lock.lock();
    task->running_ = false;
    enqueue(*task);
    finished_.notify_all();
  }
}

// Brings the schedule into line with the task.
void TaskQueue::enqueue(Task& task) {
  if (task.place_) schedule_.erase(*task.place_);
  task.place_.reset();
  if (!task.due_ || task.running_ || task.cancelled_) return;
  task.place_ = schedule_.emplace(*task.due_, &task);
  if (task.place_ == schedule_.begin()) scheduled_.notify_one();
}

TaskQueue::Task::Task(TaskQueue& queue, std::function<void()> run)
    : queue_(queue), run_(std::move(run)) {
  const std::lock_guard lock(queue.mutex_);
  if (queue.threads_.size() < queue.most_threads_) {
    queue.threads_.emplace_back([&queue] { queue.work(); });
  }
}

void TaskQueue::Task::run_at(Instant due) {
  const std::lock_guard lock(queue_.mutex_);
  if (due_ && *due_ <= due) return;
  due_ = due;
  queue_.enqueue(*this);
}

void TaskQueue::Task::cancel() {
  std::unique_lock lock(queue_.mutex_);
  cancelled_ = true;
  queue_.enqueue(*this);
  queue_.finished_.wait(lock, [this] { return !running_; });
}

}  // namespace rootward::detail
