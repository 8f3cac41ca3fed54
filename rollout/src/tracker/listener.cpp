#include "tracker/listener.hpp"

#include "rootward/base/thrown.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::rollout::detail {

void Listener::deliver(const Change& change) {
  call([&] { handlers_.change(change); });
}

void Listener::deliver(const PodEvent& event) {
  if (handlers_.pod_event) call([&] { handlers_.pod_event(event); });
}

void Listener::call(const std::function<void()>& handler) {
  std::unique_lock lock(mutex_);
  if (ended_) return;
  calling_ = std::this_thread::get_id();
  lock.unlock();
  try {
    handler();
  } catch (...) {
    log::error("a rollout listener failed: " + rootward::detail::thrown());
  }
  lock.lock();
  calling_ = {};
  idle_.notify_all();
}

void Listener::end() {
  std::unique_lock lock(mutex_);
  ended_ = true;
  idle_.wait(lock, [this] {
    return calling_ == std::thread::id() || calling_ == std::this_thread::get_id();
  });
}

bool Listener::ended() const {
  const std::lock_guard lock(mutex_);
  return ended_;
}

}  // namespace rootward::rollout::detail
