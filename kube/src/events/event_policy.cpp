#include "event_policy.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

constexpr std::size_t kEssentialRoom = 16;
constexpr std::size_t kMostRemembered = 8192;
constexpr int kBurst = 25;
constexpr int kExtraForNewEvents = 5;  // more, which repeats cannot use up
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

  // Each reason of a Warning has a share of its own, so that neither Normal Events nor a reconcile
  // that keeps failing can hide it.
  const std::string subject =
      fmt::format("{}/{}{}", event.subject.uid, event.subject.name,
                  event.type == EventType::Warning ? '/' + event.reason : "");
  Occurrence& occurrence =
      occurrences_[stable_hash(fmt::format("{}/{}/{}", subject, event.reason, event.message))];
  ++occurrence.count;

  Instant& spent_until = spent_until_.try_emplace(stable_hash(subject), now).first->second;
  const int burst = kBurst + (occurrence.count == 1 ? kExtraForNewEvents : 0);
  if (spent_until > now + (burst - 1) * kRefill) return nullptr;
  spent_until = std::max(spent_until, now) + kRefill;
  return &occurrence;
}

}  // namespace rootward::detail
