#include "pod_queue.hpp"

#include <algorithm>

namespace rootward::testing {

void PodQueue::put(const Key& key, std::string_view pod) {
  const std::lock_guard lock(mutex_);
  auto& slot = slots_[key];
  slot.pod = pod;
  slot.listed = true;
  schedule(key, slot, Time::clock::now());
}

void PodQueue::start_list() {
  const std::lock_guard lock(mutex_);
  for (auto& [key, slot] : slots_) slot.listed = false;
}

void PodQueue::finish_list() {
  const std::lock_guard lock(mutex_);
  for (auto& [key, slot] : slots_) {
    if (slot.listed) continue;
    slot.pod.clear();
    schedule(key, slot, Time::clock::now());
  }
}

void PodQueue::wake_all() {
  const std::lock_guard lock(mutex_);
  for (auto& [key, slot] : slots_) schedule(key, slot, Time::clock::now());
}

std::optional<PodQueue::Task> PodQueue::take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto first_due = [this] { return agenda_.empty() ? Time::max() : agenda_.begin()->first; };
  while (!stop.stop_requested()) {
    const auto now = Time::clock::now();
    const auto due = first_due();
    if (due <= now) {
      auto key = std::move(agenda_.extract(agenda_.begin()).value().second);
      auto& slot = slots_.at(key);
      slot.busy = true;
      slot.due = Time::max();
      return Task{std::move(key), slot.pod};
    }
    changed_.wait_until(lock, stop, std::min<Time>(due, now + std::chrono::hours(1)),
                        [&] { return first_due() < due; });
  }
  return std::nullopt;
}

void PodQueue::done(const Key& key, Time again) {
  const std::lock_guard lock(mutex_);
  auto& slot = slots_.at(key);
  slot.busy = false;
  if (slot.pod.empty() && slot.due == Time::max()) {
    slots_.erase(key);
  } else {
    schedule(key, slot, again);
  }
}

void PodQueue::schedule(const Key& key, Slot& slot, Time time) {
  agenda_.erase({slot.due, key});
  slot.due = std::min(slot.due, time);
  if (slot.busy || slot.due == Time::max()) return;
  agenda_.emplace(slot.due, key);
  changed_.notify_all();
}

}  // namespace rootward::testing
