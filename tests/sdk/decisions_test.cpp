// The queue and the election, on a clock of our own.
#include <gmock/gmock.h>

#include <random>

#include "sdk/src/controller/schedule.hpp"
#include "sdk/src/election/lease_state_machine.hpp"

namespace rootward::detail {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr Instant kStart = Instant() + 1h;

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  int below(std::size_t limit) { return static_cast<int>(engine_() % limit); }
  bool one_in(int chances) { return below(chances) == 0; }

 private:
  std::mt19937 engine_;
};

TEST(Schedule, BacksOffEachKeyAloneAndForgetsOnSuccess) {
  Schedule schedule(100ms, 1s, 1);
  Instant now = kStart;
  schedule.add({"", "bad"}, now);
  for (const Duration ceiling : {100ms, 200ms, 400ms, 800ms, 1000ms, 1000ms}) {
    ASSERT_TRUE(schedule.take(now));
    const Duration wait = schedule.failed({"", "bad"}, now);
    EXPECT_LE(wait, ceiling);
    EXPECT_GE(wait, ceiling * 3 / 4);
    EXPECT_FALSE(schedule.take(now + wait - 1ms));
    now += wait;
  }
  schedule.add({"", "other"}, now);
  EXPECT_EQ(schedule.take(now)->key.name, "other");
  EXPECT_EQ(schedule.take(now)->key.name, "bad");
  EXPECT_LE(schedule.failed({"", "other"}, now), 100ms);
  schedule.succeeded({"", "bad"}, 0ms, now);
  ASSERT_TRUE(schedule.take(now));
  EXPECT_LE(schedule.failed({"", "bad"}, now), 100ms);
}

TEST(Schedule, OurOwnStatusGivesATurnOnlyToAKeyThatIsNotFailing) {
  Schedule schedule(100ms, 1s, 1);
  const Key key{"", "a"};
  schedule.add_unless_failing(key, kStart);
  ASSERT_TRUE(schedule.take(kStart));
  schedule.add_unless_failing(key, kStart);
  const Instant due = kStart + schedule.failed(key, kStart);
  schedule.add_unless_failing(key, kStart);
  EXPECT_FALSE(schedule.take(due - 1ms));
  ASSERT_TRUE(schedule.take(due));
  schedule.add_unless_failing(key, due);
  schedule.succeeded(key, {}, due);
  ASSERT_TRUE(schedule.take(due));
  schedule.gave_up(key, due);
  schedule.add_unless_failing(key, due);
  EXPECT_FALSE(schedule.take(due + 1h));
  schedule.add(key, due + 1h);
  ASSERT_TRUE(schedule.take(due + 1h));
  schedule.succeeded(key, {}, due + 1h);
  EXPECT_EQ(schedule.keys_held(), 0U);
}

TEST(Schedule, AWaitCanBeHeldShort) {
  Schedule schedule(100ms, 5min, 1);
  for (int turn = 0; turn < 20; ++turn) {
    schedule.add({"", "guarded"}, kStart);
    ASSERT_TRUE(schedule.take(kStart));
    EXPECT_LE(schedule.failed({"", "guarded"}, kStart, 5s), 5s);
  }
}

TEST(Schedule, TakesExtremeDelays) {
  Schedule schedule(1ms, Duration::max(), 1);
  const Key key{"", "a"};
  schedule.add(key, kStart);
  schedule.take(kStart);
  schedule.succeeded(key, -5s, kStart);
  ASSERT_TRUE(schedule.take(kStart));
  schedule.succeeded(key, Duration::max(), kStart);
  EXPECT_GT(schedule.next_timer(), kStart + 24h);
  for (int i = 0; i < 100; ++i) {
    schedule.add(key, kStart);
    schedule.take(kStart);
    EXPECT_GT(schedule.failed(key, kStart), 0ms);
  }
}

// Against a model: a key is handed out exactly when it is owed a turn and no one holds it.
TEST(Schedule, LosesNothingAndNeverHandsOutAKeyTwice) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Schedule schedule(10ms, 300ms, seed);
    Instant now = kStart;
    std::map<Key, Instant> owed;
    std::set<Key> held;
    const auto finish = [&](Key key, int how) {
      std::optional<Duration> again;
      if (how == 0) again = Duration(dice.below(200));
      if (how == 1) {
        again = schedule.failed(key, now);
      } else {
        schedule.succeeded(key, again, now);
      }
      if (again) owed.emplace(key, now + *again);
      held.erase(key);
    };
    for (int step = 0; step < 500; ++step) {
      now += Duration(dice.below(20));
      const int action = dice.below(3);
      if (action == 0) {
        const Key key{"ns", std::to_string(dice.below(6))};
        schedule.add(key, now, dice.below(2) == 0 ? Lane::Fresh : Lane::Backlog);
        owed[key] = now;
      } else if (action == 1 && !held.empty()) {
        finish(*std::next(held.begin(), dice.below(held.size())), dice.below(4));
      } else if (const auto turn = schedule.take(now)) {
        ASSERT_TRUE(held.insert(turn->key).second);
        ASSERT_TRUE(owed.contains(turn->key));
        ASSERT_LE(owed.extract(turn->key).mapped(), now);
      } else {
        for (const auto& [key, due] : owed) ASSERT_TRUE(held.contains(key) || due > now);
      }
    }
    while (!held.empty()) finish(*held.begin(), 2);
    now += 1s;
    while (const auto turn = schedule.take(now)) {
      ASSERT_EQ(owed.erase(turn->key), 1U);
      finish(turn->key, 2);
    }
    EXPECT_THAT(owed, IsEmpty());
    EXPECT_EQ(schedule.keys_held(), 0U);
  }
}

// The names of the next keys, each of which succeeds at once.
std::string next_turns(Schedule& schedule, int count, Instant now) {
  std::string order;
  for (int i = 0; i < count; ++i) {
    const Key key = schedule.take(now).value().key;
    order += key.name;
    schedule.succeeded(key, {}, now);
  }
  return order;
}

TEST(Schedule, FreshChangesGoAheadOfListsRetriesAndTimers) {
  Schedule schedule(1ms, 1s, 1);
  for (const char* name : {"r", "t"}) schedule.add({"", name}, kStart);
  schedule.failed(schedule.take(kStart)->key, kStart);
  schedule.succeeded(schedule.take(kStart)->key, 5ms, kStart);
  const Instant later = kStart + 1s;
  for (const char* name : {"a", "b", "c"}) schedule.add({"", name}, later, Lane::Backlog);
  schedule.add({"", "X"}, later);
  schedule.add({"", "c"}, later);
  schedule.add({"", "X"}, later, Lane::Backlog);
  EXPECT_EQ(schedule.depth(), 6U);
  EXPECT_EQ(next_turns(schedule, 6, later), "Xcrtab");
}

TEST(Schedule, TheBacklogGetsOneTurnInFour) {
  Schedule schedule(1ms, 1s, 1);
  for (const char* name : {"a", "b"}) schedule.add({"", name}, kStart, Lane::Backlog);
  for (const char name : std::string("1234567")) schedule.add({"", {name}}, kStart);
  EXPECT_EQ(next_turns(schedule, 9, kStart), "123a456b7");
}

TEST(Schedule, ABusyKeyStarvesNoOther) {
  Schedule schedule(1ms, 1s, 1);
  for (const char* name : {"busy", "b", "c"}) schedule.add({"", name}, kStart);
  std::vector<std::string> order;
  for (int i = 0; i < 4; ++i) {
    const Key key = schedule.take(kStart)->key;
    order.push_back(key.name);
    schedule.add({"", "busy"}, kStart);
    schedule.succeeded(key, {}, kStart);
  }
  EXPECT_THAT(order, ElementsAre("busy", "b", "c", "busy"));
}

using Action = LeaseStateMachine::Action;

Object lease_of(std::string_view holder, int seconds, std::string_view renewed) {
  return Object({{"metadata", {{"name", "l"}, {"uid", "u"}, {"resourceVersion", "7"}}},
                 {"spec",
                  {{"holderIdentity", holder},
                   {"leaseDurationSeconds", seconds},
                   {"leaseTransitions", 4},
                   {"renewTime", renewed},
                   {"strategy", "kept"}}}});
}

TEST(LeaseStateMachine, JudgesExpiryByItsOwnClockAndTheHoldersDuration) {
  for (const char* renewed : {"1999-01-01T00:00:00.000000Z", "2099-01-01T00:00:00.000000Z"}) {
    LeaseStateMachine plan({"ns", "l"}, "me", {}, 1);
    Instant now = kStart;
    for (plan.read(lease_of("other", 40, renewed), now); plan.action() == Action::Read;) {
      plan.read(lease_of("other", 40, renewed), now = plan.due());
    }
    EXPECT_EQ(now - kStart, 40s);
    const Json claim = plan.claim(Time());
    EXPECT_EQ(claim["metadata"], lease_of("", 0, "")["metadata"]);
    EXPECT_EQ(claim["spec"], Json({{"holderIdentity", "me"},
                                   {"leaseDurationSeconds", 15},
                                   {"leaseTransitions", 5},
                                   {"acquireTime", "1970-01-01T00:00:00.000000Z"},
                                   {"renewTime", "1970-01-01T00:00:00.000000Z"},
                                   {"strategy", "kept"}}));
  }
}

TEST(LeaseStateMachine, ByDefaultTakesOverWithin2sOfAReleaseAnd17sOfTheLastRenewal) {
  for (const auto& [last_holder, longest] : {std::pair{"", 2s}, std::pair{"other", 17s}}) {
    LeaseStateMachine plan({"ns", "l"}, "me", {}, 1);
    plan.read(lease_of("other", 15, "a"), kStart);  // just before the leader's last write
    while (plan.action() == Action::Read) plan.read(lease_of(last_holder, 15, "b"), plan.due());
    EXPECT_LE(plan.due() - kStart, longest) << last_holder;
  }
}

TEST(LeaseStateMachine, WaitsOutTheHolderOfADeletedLeaseButNotOfAFreedOne) {
  LeaseStateMachine plan({"ns", "l"}, "me", {}, 1);
  plan.read(lease_of("other", 15, "a"), kStart);
  EXPECT_FALSE(plan.release(Time()));
  plan.read({}, kStart + 2s);
  plan.read({}, kStart + 16s);
  EXPECT_EQ(plan.action(), Action::Read);
  plan.read({}, kStart + 17s);
  EXPECT_EQ(plan.action(), Action::Create);

  plan.read(lease_of("other", 15, "b"), kStart + 18s);
  plan.read(lease_of("", 1, "c"), kStart + 19s);
  EXPECT_EQ(plan.action(), Action::Update);
}

// Candidates on a network that delays, loses requests and loses answers, who crash and resign.
class Contest {
 public:
  explicit Contest(unsigned seed) : dice_(seed) {
    for (int i = 0; i < 3; ++i) candidates_.push_back(newcomer());
  }

  // Returns how many believe that they lead.
  int tick(bool stormy) {
    now_ += 100ms;
    for (Candidate& candidate : candidates_) {
      if (stormy && dice_.one_in(600)) restart(candidate);
      if (stormy && dice_.one_in(300)) candidate.cut_until = now_ + Duration(dice_.below(30'000));
      advance(candidate, stormy);
    }
    return static_cast<int>(std::count_if(candidates_.begin(), candidates_.end(), [&](auto& one) {
      return one.plan.leads_until() > now_;
    }));
  }
  std::int64_t transitions() const { return (*stored_)["spec"]["leaseTransitions"].as_int(); }

 private:
  struct Candidate {
    LeaseStateMachine plan;
    Instant cut_until{};
    std::optional<Instant> sent{};
    Instant next{};  // when the request arrives, and then when the answer does
    Json body{};
    std::function<void(LeaseStateMachine&)> answer{};
  };

  Candidate newcomer() {
    return {LeaseStateMachine({"ns", "l"}, std::to_string(++born_), {}, dice_.below(1000))};
  }

  void restart(Candidate& candidate) {
    if (const auto freed = candidate.plan.release(wall()); freed && dice_.one_in(2)) store(*freed);
    candidate = newcomer();
  }

  // Their clocks disagree by hours, which must not matter.
  Time wall() { return Time() + (now_ - kStart) + std::chrono::hours(dice_.below(9)); }

  bool store(Json lease) {
    const std::string expected = stored_ ? stored_->resource_version() : "";
    if (lease["metadata"]["resourceVersion"].string_or("") != expected) return false;
    stored_ = Object(lease.set({"metadata", "resourceVersion"}, std::to_string(++version_)));
    return true;
  }

  void advance(Candidate& one, bool stormy) {
    const auto delay = [&] { return Duration(stormy && dice_.one_in(5) ? dice_.below(6000) : 0); };
    if (!one.sent && now_ >= one.plan.due()) {
      one.sent = now_;
      one.body = one.plan.claim(wall());
      one.next = now_ + delay();
    }
    if (one.sent && !one.answer && now_ >= one.next) {
      one.answer = serve(one, stormy);
      one.next = now_ + delay();
    }
    if (one.answer && now_ >= one.next) {
      std::exchange(one.answer, nullptr)(one.plan);
      one.sent.reset();
    }
  }

  std::function<void(LeaseStateMachine&)> serve(const Candidate& one, bool stormy) {
    const Instant sent = *one.sent;
    const auto fail = [this, sent](ErrorCode code) {
      return [this, sent, code](LeaseStateMachine& plan) { plan.failed(code, sent, now_); };
    };
    if (stormy && now_ < one.cut_until) return fail(ErrorCode::Unreachable);
    if (one.plan.action() == Action::Read) {
      return [this, seen = stored_](LeaseStateMachine& plan) { plan.read(seen, now_); };
    }
    if (!store(one.body)) return fail(ErrorCode::Conflict);
    if (stormy && dice_.one_in(10)) return fail(ErrorCode::Timeout);
    return [sent, seen = *stored_](LeaseStateMachine& plan) { plan.wrote(seen, sent); };
  }

  Dice dice_;
  Instant now_ = kStart;
  std::vector<Candidate> candidates_;
  std::optional<Object> stored_;
  int version_ = 0;
  int born_ = 0;
};

TEST(LeaseStateMachine, NeverHasTwoLeadersAndSettlesOnOne) {
  std::int64_t transitions = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Contest contest(seed);
    for (int tick = 0; tick < 3000; ++tick) ASSERT_LE(contest.tick(true), 1);
    for (int tick = 0; tick < 350; ++tick) ASSERT_LE(contest.tick(false), 1);
    const std::int64_t settled = contest.transitions();
    for (int tick = 0; tick < 300; ++tick) ASSERT_EQ(contest.tick(false), 1);
    EXPECT_EQ(contest.transitions(), settled);
    transitions += settled;
  }
  EXPECT_GT(transitions, 120) << "the storms are too mild to prove anything";
}

}  // namespace
}  // namespace rootward::detail
