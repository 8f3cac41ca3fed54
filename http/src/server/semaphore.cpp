#include "semaphore.hpp"

#include <algorithm>
#include <utility>

namespace rootward::http {

bool Semaphore::take(Holder holder, std::size_t amount) {
  if (amount > left_) return false;
  left_ -= amount;
  shares_[holder] += amount;
  return true;
}

void Semaphore::enqueue(Holder holder, std::size_t amount, Resume resume) {
  queue_.push_back({holder, amount, std::move(resume)});
}

std::size_t Semaphore::release(Holder holder) {
  const auto share = shares_.extract(holder);
  if (!share) {
    std::erase_if(queue_, [holder](const Waiter& waiter) { return waiter.holder == holder; });
    return 0;
  }
  left_ += share.mapped();
  return share.mapped();
}

Semaphore::Resume Semaphore::serve_next() {
  const auto next = std::find_if(queue_.rbegin(), queue_.rend(),
                                 [this](const Waiter& waiter) { return waiter.amount <= left_; });
  if (next == queue_.rend()) return {};
  take(next->holder, next->amount);
  Resume resume = std::move(next->resume);
  queue_.erase(std::next(next).base());
  return resume;
}

}  // namespace rootward::http
