// The state machines that ride out faults, and properties that must hold for every seed.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <deque>
#include <mutex>
#include <random>

#include "kinds/registry.hpp"
#include "kube/src/cache/watch_state_machine.hpp"
#include "rootward/kube/documents.hpp"
#include "tests/faults/scripted_api.hpp"
#include "tests/soak/audit.hpp"
#include "tests/support/eventually.hpp"
#include "tracker/watch_health.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using detail::WatchStateMachine;
using rollout::detail::MissingKinds;
using rollout::detail::WatchHealth;
using Action = WatchStateMachine::Step::Action;

constexpr WatchStateMachine::Instant kStart(1h);

WatchStateMachine watching(std::uint64_t seed = 1) {
  WatchStateMachine plan(seed);
  plan.listed("100", kStart);
  plan.opened(kStart);
  return plan;
}

TEST(WatchStateMachine, ListsThenResumesAtOnceAfterEachWatchThatLasts) {
  EXPECT_EQ(WatchStateMachine(1).next(kStart).action, Action::List);
  WatchStateMachine plan = watching();
  plan.advanced("101");
  plan.advanced("");
  plan.ended(kStart + 5min);
  const WatchStateMachine::Step step = plan.next(kStart + 5min);
  EXPECT_EQ(step.action, Action::Watch);
  EXPECT_EQ(step.version, "101");
  EXPECT_EQ(step.delay, 0s);
  EXPECT_TRUE(step.length >= 5min && step.length <= 10min);
  EXPECT_EQ(plan.next(kStart + 59min).action, Action::Watch);
  EXPECT_EQ(plan.next(kStart + 2h).action, Action::List);
}

TEST(WatchStateMachine, LetsTheServerEndAWatchThatBringsNothing) {
  WatchStateMachine plan = watching();
  plan.ended(kStart + 5min);
  EXPECT_EQ(plan.next(kStart + 5min).action, Action::Check);
  plan.checked("100");
  const WatchStateMachine::Step step = plan.next(kStart + 5min);
  EXPECT_EQ(step.action, Action::Watch);
  EXPECT_TRUE(step.length > 1min && step.length < 90s);
}

TEST(WatchStateMachine, ChecksAQuietWatchIfItEndsEarlyOrElseEveryFewMinutes) {
  WatchStateMachine early = watching();
  ASSERT_EQ(early.next(kStart).action, Action::Watch);
  early.ended(kStart + 30s);
  EXPECT_EQ(early.next(kStart + 30s).action, Action::Check);

  WatchStateMachine plan(1);
  plan.listed("100", kStart);
  auto checked_at = kStart;
  for (auto now = kStart; now < kStart + 30min;) {
    const WatchStateMachine::Step step = plan.next(now);
    if (step.action == Action::Check) {
      EXPECT_GE(now - std::exchange(checked_at, now), 4min);
      plan.checked("100");
      continue;
    }
    ASSERT_EQ(step.action, Action::Watch);
    plan.opened(now);
    plan.ended(now += step.length);
    EXPECT_LT(now - checked_at, 6min);
  }
}

TEST(WatchStateMachine, BacksOffWithJitterUntilAWatchLasts) {
  std::set<Duration> longest;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    WatchStateMachine plan = watching(seed);
    Duration delay{};
    for (Duration ceiling = 250ms; ceiling < 10min; ceiling *= 2) {
      plan.opened(kStart);
      seed % 2 == 0 ? plan.ended(kStart) : plan.failed(ErrorCode::Unreachable, kStart);
      delay = plan.next(kStart).delay;
      EXPECT_LE(delay, std::min<Duration>(ceiling, 15s));
      EXPECT_GE(delay, std::min<Duration>(ceiling, 15s) / 2);
    }
    longest.insert(delay);
    plan.opened(kStart);
    plan.failed(ErrorCode::Unreachable, kStart + 1min);
    EXPECT_LE(plan.next(kStart + 1min).delay, 250ms);
    plan.failed(ErrorCode::Throttled, kStart + 1min);
    EXPECT_GE(plan.next(kStart + 1min).delay, 7s);
  }
  EXPECT_GT(longest.size(), 15U);
}

TEST(WatchStateMachine, RelistsUnlessTheFailureSaysNothingOfItsVersion) {
  for (const ErrorCode code : {ErrorCode::Expired, ErrorCode::Forbidden, ErrorCode::NotServed,
                               ErrorCode::BadResponse, ErrorCode::ServerError}) {
    WatchStateMachine plan = watching();
    plan.failed(code, kStart);
    EXPECT_EQ(plan.next(kStart).action, Action::List);
  }
  for (const ErrorCode code : {ErrorCode::Unreachable, ErrorCode::Timeout, ErrorCode::Throttled,
                               ErrorCode::Unauthorized}) {
    WatchStateMachine plan = watching();
    plan.failed(code, kStart);
    EXPECT_EQ(plan.next(kStart).action, Action::Check);
  }
}

TEST(WatchStateMachine, RelistsIfTheServerIsBehindIt) {
  const std::map<std::string, Action> cases = {{"99", Action::List},
                                               {"100", Action::Watch},
                                               {"1000", Action::Watch},
                                               {"", Action::Watch},
                                               {"x", Action::Watch}};
  for (const auto& [newest, action] : cases) {
    WatchStateMachine plan = watching();
    plan.timed_out(kStart + 90s);
    EXPECT_EQ(plan.next(kStart + 90s).action, Action::Check);
    plan.checked(newest);
    EXPECT_EQ(plan.next(kStart + 90s).action, action) << newest;
  }
}

const auto& kDeployments = rollout::detail::workload_kind({"apps/v1", "Deployment"});
const auto& kReplicaSets = rollout::detail::replica_set_kind();
const auto& kPods = rollout::detail::pod_kind();
const auto kWidgets = rollout::detail::describe_kind({.kind = {"example.com/v1", "Widget"}});

WatchHealth flowing() {
  WatchHealth health;
  for (const auto* source : {&kDeployments, &kPods}) {
    health.listed(*source, kStart);
    health.watching(*source, kStart);
  }
  return health;
}

const MissingKinds kNoPods{&kPods};

TEST(WatchHealth, WaitForEachFirstListUnlessItIsRefusedOrCustom) {
  WatchHealth health = flowing();
  health.add(kReplicaSets);
  health.add(kWidgets);
  health.failed(kWidgets, false, kStart);
  health.failed(kReplicaSets, false, kStart);
  EXPECT_EQ(health.missing(kStart + 1h), std::nullopt);
  health.failed(kReplicaSets, true, kStart);
  EXPECT_EQ(health.missing(kStart), MissingKinds{&kReplicaSets});
}

TEST(WatchHealth, WaitAWhileForOneThatIsLostAndForItToCatchUp) {
  WatchHealth health = flowing();
  health.failed(kPods, true, kStart);
  health.failed(kPods, true, kStart + 30s);
  EXPECT_EQ(health.missing(kStart + 44s), std::nullopt);
  EXPECT_EQ(health.missing(kStart + 45s), kNoPods);
  health.watching(kPods, kStart + 50s);
  EXPECT_EQ(health.missing(kStart + 50s), std::nullopt);
  EXPECT_EQ(health.missing(kStart + 51s), MissingKinds());
}

TEST(WatchHealth, HoldThroughAnOutageAndArePatientFromItsEnd) {
  WatchHealth health = flowing();
  health.failed(kPods, false, kStart);
  health.failed(kDeployments, false, kStart);
  EXPECT_EQ(health.missing(kStart + 1h), std::nullopt);
  health.listed(kDeployments, kStart + 1h);
  EXPECT_EQ(health.missing(kStart + 1h + 44s), std::nullopt);
  health.listed(kPods, kStart + 1h + 10s);
  EXPECT_EQ(health.missing(kStart + 1h + 10s), MissingKinds());
}

TEST(WatchHealth, OutwaitWatchesThatNoticeAFrozenServerAtDifferentTimes) {
  WatchHealth health = flowing();
  health.failed(kPods, false, kStart);
  EXPECT_EQ(health.missing(kStart + 149s), std::nullopt);
  EXPECT_EQ(health.missing(kStart + 150s), kNoPods);
}

TEST(WatchHealth, WaitForARelistButNotForEver) {
  WatchHealth health = flowing();
  health.listing(kPods, kStart);
  health.listing(kPods, kStart + 10s);
  EXPECT_EQ(health.missing(kStart + 149s), std::nullopt);
  EXPECT_EQ(health.missing(kStart + 150s), MissingKinds());
  EXPECT_EQ(health.missing(kStart + 29s, 30s), MissingKinds()) << "as the guard asks";
  EXPECT_EQ(health.missing(kStart + 30s, 30s), std::nullopt);
  health.listed(kPods, kStart + 20s);
  EXPECT_EQ(health.missing(kStart + 20s), MissingKinds());
}

TEST(WatchHealth, TrustOneThatMayOnlyListForAsLongAsItMay) {
  WatchHealth health = flowing();
  health.listed(kPods, kStart);
  health.failed(kPods, true, kStart);
  EXPECT_EQ(health.missing(kStart + 1min), MissingKinds());
  health.failed(kPods, true, kStart);
  EXPECT_EQ(health.missing(kStart + 1min), kNoPods);
}

// One namespace, which changes before every answer and breaks answers until its faults run out.
class World {
 public:
  explicit World(unsigned seed) : random_(seed) {}

  // Returns whether the connection stays open.
  bool answer(const ApiRequest& request, const Wire& wire) {
    const std::lock_guard lock(mutex_);
    for (auto changes = random_() % 6; changes > 0; --changes) change();
    if (faults_ > 0 && random_() % 6 == 0) compacted_ = version();
    if (request.is_watch() && faults_ == 0 &&
        std::stoi(request.query("resourceVersion")) >= compacted_) {
      change();
      settled_ = true;
      return wire.send(ScriptedApi::streaming() + chunk(events_after(request)));
    }
    std::string bytes = request.is_watch() ? ScriptedApi::streaming() +
                                                 chunk(events_after(request) + "\n") + chunk("")
                                           : page(request);
    if (faults_ > 0 && (request.is_watch() || random_() % 8 == 0)) {
      --faults_;
      if (random_() % 4 != 0) bytes.resize(random_() % bytes.size());
    }
    wire.send(bytes);
    return false;
  }

  std::optional<Versions> final_state() const {
    const std::lock_guard lock(mutex_);
    return settled_ ? std::optional(states_.back()) : std::nullopt;
  }

 private:
  int version() const { return static_cast<int>(states_.size()) - 1; }

  void change() {
    Versions& objects = states_.emplace_back(Versions(states_.back()));
    const std::string name(1, static_cast<char>('a' + random_() % 12));
    const bool known = objects.contains(name);
    const bool deletes = known && random_() % 2 == 0;
    objects[name] = version();
    if (deletes) objects.erase(name);
    events_.push_back(scripted_event(deletes ? "DELETED"
                                     : known ? "MODIFIED"
                                             : "ADDED",
                                     name, version()));
  }

  std::string events_after(const ApiRequest& request) const {
    const int from = std::stoi(request.query("resourceVersion"));
    return from < compacted_ ? kTooOld : detail::join({events_.begin() + from, events_.end()}, "");
  }

  // A token is "VERSION LAST-NAME". A page is shorter than asked, as the API allows.
  std::string page(const ApiRequest& request) const {
    const std::string token = request.query("continue");
    const int at = token.empty() ? version() : std::stoi(token);
    if (at < compacted_) return ScriptedApi::whole("expired", 410);
    const Versions& all = states_.at(at);
    const std::size_t most = request.query("limit").empty() ? all.size() : 3;
    Versions some;
    auto next = all.upper_bound(token.substr(token.find(' ') + 1));
    while (next != all.end() && some.size() < most) some.insert(*next++);
    return ScriptedApi::whole(scripted_list(
        some, at, next == all.end() ? "" : fmt::format("{} {}", at, some.rbegin()->first)));
  }

  mutable std::mutex mutex_;
  std::mt19937 random_;
  std::vector<Versions> states_{1};  // at each version
  std::vector<std::string> events_;
  int compacted_ = 0;
  int faults_ = 4;  // each doubles the wait before the next try
  bool settled_ = false;
};

TEST(Property, TheCacheEqualsTheServerAfterAnyEventsAndDisconnects) {
  constexpr unsigned kSeeds = 100;
  std::deque<World> worlds;
  for (unsigned seed = 0; seed < kSeeds; ++seed) worlds.emplace_back(seed);
  const ScriptedApi api([&](const ApiRequest& request, Wire& wire) {
    if (worlds.at(std::stoul(request.ns())).answer(request, wire)) wire.read_rest();
  });
  const Client client = api.client();
  std::deque<VersionStore> stores;
  for (unsigned seed = 0; seed < kSeeds; ++seed) stores.emplace_back(client, std::to_string(seed));
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    ASSERT_EVENTUALLY(worlds[seed].final_state() == stores[seed].versions()) << "seed " << seed;
  }
}

TEST(SoakAudit, FindsWhatItLooksFor) {
  const std::string scrape =
      R"(rootward_rollout_status{workload_kind="K",workload="w",phase="p",reason="r",cause=""} 1)"
      "\n";
  const auto status = [](const char* phase) {
    const Json item = {
        {"kind", "K"}, {"name", "w"}, {"phase", phase}, {"reason", "r"}, {"cause", ""}};
    return Json({{"items", Json::array({item})}});
  };
  EXPECT_EQ(differences(scrape, status("p")).size(), 0U);
  EXPECT_EQ(differences(scrape, status("q")).size(), 2U);

  const auto event = [](const char* name) { return Object(named(kinds::kEvent, name)); };
  Object first = event("w.u.0001.0-started");
  EXPECT_EQ(doubled_events({first, event("w.u.0002.0-started")}, 2).size(), 0U);
  EXPECT_EQ(doubled_events({first, event("w.u.0002.0-started")}, 1).size(), 1U);
  EXPECT_EQ(doubled_events({first, event("w.u.0001-aa.0-started")}, 2).size(), 1U);
  EXPECT_EQ(doubled_events({Object(first.set("count", 2))}, 1).size(), 1U);
  EXPECT_EQ(trend_of({9, 2, 9, 4}).late - trend_of({9, 2, 9, 4}).early, 2);
}

TEST(SoakAudit, AnAppHasConvergedOnlyWithExactlyItsChildren) {
  Object app(Json::parse(R"({"metadata": {"name": "a", "uid": "u", "generation": 2},
    "spec": {"processes": [{"name": "web", "type": "Deployment", "image": "i", "replicas": 1}]},
    "status": {"observedGeneration": 2, "conditions": [{"type": "Ready", "status": "True"}]}})"));
  const Object child(Json::parse(R"({"apiVersion": "apps/v1", "kind": "Deployment",
    "metadata": {"name": "a-web", "ownerReferences": [{"uid": "u", "controller": true}]},
    "spec": {"replicas": 1, "template": {"spec": {"containers": [{"image": "i"}]}}}})"));
  EXPECT_EQ(unconverged({app}, {child}).size(), 0U);
  EXPECT_EQ(unconverged({app}, {}).size(), 1U);
  EXPECT_EQ(unconverged({app}, {Object(Json(child).set({"spec", "replicas"}, 3))}).size(), 2U);
  EXPECT_EQ(unconverged({}, {child}).size(), 2U);
  app.set({"metadata", "generation"}, 3);
  EXPECT_EQ(unconverged({app}, {child}).size(), 1U);
}

std::string any_text(std::mt19937_64& random) {
  static const std::vector<std::string> parts = {
      "a",      "\"",     "\\",     "/",      "\n",         "\x1b", "\x7f", std::string(1, '\0'),
      "\u0085", "\u00e9", "\u2028", "\ufeff", "\U0001f600", "}",    "]",    "\\u0041"};
  std::string text;
  for (auto length = random() % 6; length > 0; --length) text += parts[random() % parts.size()];
  return text;
}

Json any_json(std::mt19937_64& random, int depth) {
  const auto choice = random() % (depth == 0 ? 5 : 9);
  const double number = std::bit_cast<double>(random());
  if (choice == 0) return nullptr;
  if (choice == 1) return random() % 2 == 0;
  if (choice == 2) return static_cast<std::int64_t>(random()) >> random() % 64;
  if (choice == 3) return std::isfinite(number) ? number : 0.1;
  if (choice == 4) return any_text(random);
  Json container = choice < 7 ? Json::array() : Json();
  for (auto size = random() % 5; size > 0; --size) {
    Json child = any_json(random, depth - 1);
    choice < 7 ? container.push_back(std::move(child))
               : container.set(any_text(random), std::move(child));
  }
  return container;
}

TEST(Property, JsonRoundTrips) {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937_64 random(seed);
    const Json value = {{"v", any_json(random, 4)}};
    const std::string text = value.dump(static_cast<int>(seed % 3));
    ASSERT_EQ(Json::parse(text), value) << "seed " << seed;
    ASSERT_EQ(Json::parse(text).dump(), value.dump()) << "seed " << seed;
    ASSERT_EQ(parse_documents(text + text), std::vector<Json>(2, value)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace rootward::testing
