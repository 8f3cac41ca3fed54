#include "event_policy.hpp"

#include <algorithm>

#include "rootward/kube/detail/strings.hpp"

namespace rootward::detail {
namespace {

constexpr std::size_t kEssentialRoom = 16;
constexpr std::size_t kMostRemembered = 8192;
constexpr int kBurst = 25;
constexpr auto kRefill = std::chrono::minutes(5);

}  // namespace

bool EventQueue::push(Event event) {
  const bool essential = event.essential;
  events_.push_back(std::move(event));
  if (!essential) expendable_.push_back(std::prev(events_.end()));
  if (events_.size() <= capacity_) return true;
  if (!expendable_.empty()) {
    events_.erase(expendable_.front());
    expendable_.pop_front();
    return false;
  }
  if (events_.size() <= capacity_ * kEssentialRoom) return true;
  events_.pop_front();
  return false;
}

Event EventQueue::pop() {
  Event event = std::move(events_.front());
  if (!event.essential) expendable_.pop_front();
  events_.pop_front();
  return event;
}

EventSeries::Occurrence* EventSeries::admit(const Event& event, Instant now) {
  if (occurrences_.size() >= kMostRemembered) occurrences_.clear();
  if (spent_until_.size() >= kMostRemembered) spent_until_.clear();

  // Warnings have a share of their own, so that chatter cannot hide them.
  const std::string subject =
      concat(event.subject.uid, '/', event.subject.name, '/', static_cast<int>(event.type));
  Occurrence& occurrence =
      occurrences_[stable_hash(concat(subject, '/', event.reason, '/', event.message))];
  ++occurrence.count;

  Instant& spent_until = spent_until_.try_emplace(stable_hash(subject), now).first->second;
  if (spent_until > now + (kBurst - 1) * kRefill) return nullptr;
  spent_until = std::max(spent_until, now) + kRefill;
  return &occurrence;
}

}  // namespace rootward::detail
