#include "judge/kubelet_rejections.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "causes/classify_event.hpp"
#include "causes/crash_loop.hpp"

namespace rootward::rollout::detail {
namespace {

using namespace std::chrono_literals;

// A few may be one node's doing, and the next Pod may land elsewhere.
constexpr int kFewest = 3;
constexpr auto kGrace = 30s;
constexpr int kBeyondDoubt = 8;
// A Deployment's deadline runs out by itself on Pods that last longer.
constexpr auto kShortLife = 10min;
constexpr auto kLongestPause = 20min;  // a DaemonSet's back-off reaches 15 minutes

Duration between(Stamp from, Stamp to) {
  return std::chrono::floor<Duration>(to.time() - from.time());
}

// Events name no revision, so only their time can tell. A reused revision is older than its
// rollout.
Stamp start_of_events(const Facts& facts, std::optional<Time> observed_start) {
  if (facts.revision && facts.revision->newest) return facts.revision->created;
  return Stamp(observed_start.value_or(Time()));
}

std::vector<Rejection> gather(const Facts& facts, Stamp start) {
  std::vector<Rejection> all;
  std::set<Uid> known;
  for (const Pod* pod : facts.rejected) {
    const PodTrouble& end = *pod->trouble;
    known.insert(pod->uid);
    all.push_back({pod->uid, pod->name.view(), pod->created, end.last_transition, end.symptom,
                   end.reason, end.message});
  }
  const auto add = [&](const CachedEvent& cached) {
    if (cached.topic == Topic::Rejected && start && cached.first > start &&
        known.insert(cached.uid).second) {
      all.push_back({cached.uid, cached.about, cached.first, cached.last, cached.symptom,
                     cached.reason, cached.message});
    }
  };
  for (const CachedEvent& cached : facts.creators_events()) add(cached);
  // A name alone may be a stranger's, unless it has one of the workload's ordinals, or the workload
  // says that it replaces failed Pods.
  const bool replaces = find_event(facts.creators_events(), Topic::Recreated) != nullptr;
  for (const CachedEvent& cached :
       facts.events_about(EventCache::by_name(facts.workload.key.name))) {
    if (replaces || facts.has_ordinal_below(cached.about, facts.workload.wanted)) add(cached);
  }
  std::erase_if(all,
                [](const Rejection& one) { return between(one.created, one.ended) >= kShortLife; });
  std::sort(all.begin(), all.end(), [](const Rejection& a, const Rejection& b) {
    return std::tie(a.ended, a.name, a.pod) < std::tie(b.ended, b.name, b.pod);
  });
  return all;
}

bool has_done_better(const Facts& facts, const std::vector<Rejection>& pods, Clock& clock) {
  const Rejection& last = pods.back();
  const Pod* successor = facts.newest;
  if (successor == nullptr || successor->created < last.created) {
    return facts.finished() && facts.ready_current >= facts.workload.wanted;
  }
  if (last.symptom == Symptom::Rejected) {
    const bool admitted = !successor->trouble || !successor->trouble->containers.empty();
    return admitted || clock.elapsed(successor->created, time_to_outlast({}));
  }
  // An Event does not say when its Pod was made, but that was when the one before it ended.
  const bool timeless = last.created == last.ended && pods.size() > 1;
  const Stamp born = timeless ? pods[pods.size() - 2].ended : last.created;
  return clock.elapsed(successor->created, time_to_outlast(between(born, last.ended)));
}

}  // namespace

Rejections find_rejections(const Facts& facts, std::optional<Time> observed_start, Clock& clock) {
  const Stamp start = start_of_events(facts, observed_start);
  std::vector<Rejection> pods = gather(facts, start);
  const auto is_pause = [](const Rejection& later, const Rejection& earlier) {
    return between(earlier.ended, later.ended) > kLongestPause;
  };
  if (const auto pause = std::adjacent_find(pods.rbegin(), pods.rend(), is_pause);
      pause != pods.rend()) {
    pods.erase(pods.begin(), std::next(pause).base());
  }
  if (pods.empty() || clock.elapsed(pods.back().ended, kLongestPause) ||
      has_done_better(facts, pods, clock)) {
    return {};
  }

  // The workload's own Events count the Pods that came and went unseen.
  std::int64_t recreated = 0;
  Stamp first = pods.front().ended;
  for (const CachedEvent& cached : facts.creators_events()) {
    if (cached.topic != Topic::Recreated || !start || cached.first < start ||
        between(cached.last, pods.front().ended) > kLongestPause) {
      continue;
    }
    recreated += cached.count;
    first = std::min(first, cached.first);
  }
  const std::int64_t count = std::max<std::int64_t>(std::ssize(pods), recreated);
  const bool failed = count >= kBeyondDoubt || (count >= kFewest && clock.elapsed(first, kGrace));
  return {std::move(pods), failed};
}

}  // namespace rootward::rollout::detail
