#include "schedule.hpp"

#include <algorithm>
#include <utility>

namespace rootward::detail {
namespace {

constexpr Duration kLongestWait = std::chrono::years(10);  // more could overflow an Instant
constexpr int kMostOvertakings = 3;

}  // namespace

Schedule::Schedule(Duration first_retry, Duration longest_retry, std::uint64_t seed)
    : first_retry_(std::min(first_retry, kLongestWait)),
      longest_retry_(std::min(longest_retry, kLongestWait)),
      jitter_(first_retry_, longest_retry_, seed) {}

void Schedule::add(const Key& key, Instant now, Lane lane) {
  fire_timers(now);
  want(key, now, lane);
}

void Schedule::add_unless_failing(const Key& key, Instant now, Lane lane) {
  fire_timers(now);
  State& state = states_[key];
  if (state.running) {
    state.added_unless_failing = std::min(lane, state.added_unless_failing.value_or(lane));
  } else if (state.ceiling == Duration::zero()) {
    want(key, now, lane);
  }
}

void Schedule::want(const Key& key, Instant since, Lane lane) {
  auto& [held, state] = *states_.try_emplace(key).first;
  if (state.wanted) {
    if (lane == Lane::Backlog || state.lane == Lane::Fresh) return;
    state.lane = Lane::Fresh;
    if (!state.running) fresh_.splice(fresh_.end(), backlog_, state.place);
    return;
  }
  if (state.timer) timers_.erase({*std::exchange(state.timer, std::nullopt), key});
  state.wanted = since;
  state.lane = lane;
  ++adds_;
  if (!state.running) state.place = line(lane).insert(line(lane).end(), &held);
}

void Schedule::fire_timers(Instant now) {
  while (!timers_.empty() && timers_.begin()->first <= now) {
    const auto [due, key] = *timers_.begin();
    want(key, due, Lane::Backlog);
    states_.at(key).timer_fired = true;
  }
}

std::optional<Schedule::Turn> Schedule::take(Instant now) {
  fire_timers(now);
  if (depth() == 0) return {};
  const bool overtakes = !fresh_.empty() && !backlog_.empty() && overtakings_ < kMostOvertakings;
  overtakings_ = overtakes ? overtakings_ + 1 : 0;
  Line& from = overtakes || backlog_.empty() ? fresh_ : backlog_;
  State& state = states_.at(*from.front());
  Turn turn{*from.front(), *std::exchange(state.wanted, std::nullopt),
            std::exchange(state.timer_fired, false), state.ceiling != Duration::zero()};
  from.pop_front();
  state.running = true;
  return turn;
}

void Schedule::succeeded(const Key& key, std::optional<Duration> again, Instant now) {
  State& state = states_.at(key);
  state.ceiling = {};
  if (state.added_unless_failing) want(key, now, *state.added_unless_failing);
  end_turn(key, again, now);
}

void Schedule::deferred(const Key& key, Duration wait, Instant now) {
  end_turn(key, wait, now);
}

void Schedule::gave_up(const Key& key, Instant now) {
  states_.at(key).ceiling = first_retry_;
  end_turn(key, std::nullopt, now);
}

Duration Schedule::failed(const Key& key, Instant now, Duration at_most) {
  Duration& ceiling = states_.at(key).ceiling;
  ceiling = std::min(std::clamp(ceiling * 2, first_retry_, longest_retry_), at_most);
  // Keys that failed together, as in an outage, should not all return together.
  const Duration wait = jitter_.between(ceiling - ceiling / 4, ceiling);
  end_turn(key, wait, now);
  return wait;
}

void Schedule::end_turn(const Key& key, std::optional<Duration> again, Instant now) {
  fire_timers(now);
  auto& [held, state] = *states_.find(key);
  state.running = false;
  state.added_unless_failing.reset();
  if (state.wanted) {
    state.place = line(state.lane).insert(line(state.lane).end(), &held);
  } else if (again) {
    state.timer = now + std::clamp(*again, Duration::zero(), kLongestWait);
    timers_.emplace(*state.timer, key);
  } else if (state.ceiling == Duration::zero()) {
    states_.erase(key);
  }
}

std::optional<Instant> Schedule::next_timer() const {
  if (timers_.empty()) return {};
  return timers_.begin()->first;
}

}  // namespace rootward::detail
