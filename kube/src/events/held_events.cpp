#include "held_events.hpp"

#include <algorithm>

namespace rootward::detail {

bool HeldEvents::hold(PendingEvent pending, Instant now) {
  constexpr std::size_t kRoomForEssentials = 4;
  ++retries_.try_emplace(pending.event.ns, Retry{.held_since = now}).first->second.waiting;
  events_.push_back(std::move(pending));
  if (events_.size() <= capacity_) return true;
  const auto minor = std::find_if(events_.begin(), events_.end(),
                                  [](const PendingEvent& held) { return !held.event.essential; });
  if (minor == events_.end() && events_.size() <= capacity_ * kRoomForEssentials) return true;
  remove(minor != events_.end() ? minor : events_.begin());
  return false;
}

void HeldEvents::forget(const std::string& name) {
  for (auto held = events_.begin(); held != events_.end();) {
    held = held->occurrence.name == name ? remove(held) : std::next(held);
  }
}

std::list<PendingEvent>::iterator HeldEvents::remove(std::list<PendingEvent>::iterator place) {
  --retries_.at(place->event.ns).waiting;
  return events_.erase(place);
}

std::optional<HeldEvents::Instant> HeldEvents::next_due() const {
  std::optional<Instant> first;
  for (const auto& [ns, retry] : retries_) {
    if (retry.waiting != 0) first = std::min(first.value_or(retry.due), retry.due);
  }
  return first;
}

std::optional<PendingEvent> HeldEvents::take(Instant now) {
  expire(now);
  const auto due = std::find_if(events_.begin(), events_.end(), [&](const PendingEvent& held) {
    return retries_.at(held.event.ns).due <= now;
  });
  if (due == events_.end()) return std::nullopt;
  --retries_.at(due->event.ns).waiting;
  PendingEvent taken = std::move(*due);
  events_.erase(due);
  return taken;
}

void HeldEvents::expire(Instant now) {
  for (auto held = events_.begin(); held != events_.end();) {
    held = held->expiry.value_or(now) < now ? remove(held) : std::next(held);
  }
  std::erase_if(retries_, [](const auto& entry) { return entry.second.waiting == 0; });
}

// A right that stays missing costs one request a minute.
void HeldEvents::failed(const std::string& ns, Instant now) {
  const auto found = retries_.find(ns);
  if (found == retries_.end()) return;
  Retry& retry = found->second;
  if (retry.due > now) return;  // a new Event met the fault that is being waited out
  const auto by_age = std::chrono::ceil<Duration>(now - retry.held_since) / 20;
  retry.due = now + std::clamp<Duration>(by_age, retry.backoff.next(), std::chrono::minutes(1));
}

void HeldEvents::wrote(const std::string& ns, Instant now) {
  const auto found = retries_.find(ns);
  if (found == retries_.end()) return;
  found->second = {.held_since = now, .waiting = found->second.waiting};
}

void HeldEvents::retry_all_at(Instant due) {
  for (auto& [ns, retry] : retries_) retry.due = due;
}

}  // namespace rootward::detail
