#include "index/event_cache.hpp"

#include <algorithm>
#include <tuple>

namespace rootward::rollout::detail {
namespace {

constexpr int kMostCounted = 8;

bool is_counted(Topic topic) {
  return topic == Topic::Rejected || topic == Topic::Recreated;
}

// Total, so that the order of arrival does not matter.
bool is_earlier(const CachedEvent& a, const CachedEvent& b) {
  return std::tie(a.last, a.count, a.message, a.uid) < std::tie(b.last, b.count, b.message, b.uid);
}

}  // namespace

bool EventCache::put(const Uid& subject, std::size_t ns, CachedEvent cached) {
  Subject& entry = subjects_[in_namespace(subject, ns)];
  entry.uid = subject;
  std::vector<CachedEvent>& events = entry.events;
  CachedEvent* oldest = nullptr;
  int alike = 0;
  for (CachedEvent& known : events) {
    if (known.topic != cached.topic) continue;
    if (is_counted(cached.topic) ? known.uid == cached.uid : known.about == cached.about) {
      // Repeats whose words differ are separate Events, yet one fault.
      const Stamp first = std::min(known.first, cached.first);
      const bool news = first != known.first || is_earlier(known, cached);
      if (is_earlier(known, cached)) known = std::move(cached);
      known.first = first;
      return news;
    }
    ++alike;
    if (oldest == nullptr || is_earlier(known, *oldest)) oldest = &known;
  }
  if (oldest == nullptr || alike < kMostCounted) {
    events.push_back(std::move(cached));
    ++size_;
    return true;
  }
  if (is_earlier(cached, *oldest)) return false;
  *oldest = std::move(cached);
  return true;
}

std::span<const CachedEvent> EventCache::about(const Uid& subject, std::string_view ns) const {
  if (subjects_.empty()) return {};
  const auto found = subjects_.find(in_namespace(subject, hash_namespace(ns)));
  return found == subjects_.end() ? std::span<const CachedEvent>() : found->second.events;
}

void EventCache::erase_if(const std::function<bool(const Uid&, const CachedEvent&)>& test) {
  for (auto at = subjects_.begin(); at != subjects_.end();) {
    Subject& entry = at->second;
    size_ -= std::erase_if(entry.events,
                           [&](const CachedEvent& cached) { return test(entry.uid, cached); });
    at = entry.events.empty() ? subjects_.erase(at) : std::next(at);
  }
}

}  // namespace rootward::rollout::detail
