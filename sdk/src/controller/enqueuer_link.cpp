#include "enqueuer_link.hpp"

#include <mutex>
#include <vector>

namespace rootward {

struct Enqueuer::Links {
  std::mutex mutex;
  std::vector<const std::function<void(const Key&)>*> wakes;
};

Enqueuer::Enqueuer() : links_(std::make_shared<Links>()) {}

void Enqueuer::enqueue(const Key& key) const {
  const std::lock_guard lock(links_->mutex);
  for (const auto* wake : links_->wakes) (*wake)(key);
}

detail::EnqueuerLink::EnqueuerLink(const Enqueuer& enqueuer, std::function<void(const Key&)> wake)
    : enqueuer_(enqueuer), wake_(std::move(wake)) {
  const std::lock_guard lock(enqueuer_.links_->mutex);
  enqueuer_.links_->wakes.push_back(&wake_);
}

detail::EnqueuerLink::~EnqueuerLink() {
  const std::lock_guard lock(enqueuer_.links_->mutex);
  std::erase(enqueuer_.links_->wakes, &wake_);
}

}  // namespace rootward
