// The captured cases, and what must hold of every one of them.
#include "tests/rollout/cases.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <random>

#include "rootward/rollout/snapshot.hpp"

namespace rootward::rollout {
namespace {

using rootward::detail::join;
using testing::rollout_cases;
using testing::RolloutCase;

class Loaded {
 public:
  Loaded(const RolloutCase& one, const std::vector<Json>& items)
      : now(*parse_time(one.now)),
        kind_("apps/v1", one.target.substr(0, one.target.find('/'))),
        key_{Object(items.at(0)).ns(), one.target.substr(one.target.find('/') + 1)} {
    for (const Json& item : items) snapshot_.add(item);
  }

  Verdict at(Time time, const AssessOptions& options = {}) const {
    return snapshot_.assess(kind_, key_, time, options);
  }

  const Time now;

 private:
  Kind kind_;
  Key key_;
  Snapshot snapshot_;
};

std::string outline(const Verdict& verdict) {
  return fmt::format("{} {} {}", to_string(verdict.phase()), to_string(verdict.reason()),
                     join(verdict.culprits(), ","));
}

std::string whole(const Verdict& verdict) {
  return fmt::format("{} {} {} {} {}", outline(verdict), to_string(verdict.cause()),
                     verdict.replicas().old, verdict.message(),
                     format_time(verdict.valid_until().value_or(Time())));
}

// Steps that stop just before, and then at, the instant when the verdict may change.
Time next_probe(Time time, const Verdict& verdict) {
  const Time end = verdict.valid_until().value_or(Time::max());
  const Time last = end - Duration(1);
  return std::min(time + std::chrono::seconds(7), time < last ? last : end);
}

TEST(Cases, GiveTheExpectedVerdictsInAnyOrder) {
  std::mt19937 random(1);
  for (const RolloutCase& one : rollout_cases()) {
    std::vector<Json> items = one.list()["items"].items();
    const Loaded loaded(one, items);
    const Verdict verdict = loaded.at(loaded.now);
    EXPECT_EQ(outline(verdict), fmt::format("{} {} {}", one.phase, one.reason, one.culprits))
        << one.name;
    const bool stuck = verdict.phase() == Phase::Failed || verdict.phase() == Phase::TimedOut;
    EXPECT_EQ(verdict.cause() != Cause::None, stuck) << one.name;
    EXPECT_NE(verdict.cause(), Cause::Unknown) << one.name;

    for (int round = 0; round < 3; ++round) {
      std::shuffle(items.begin(), items.end(), random);
      EXPECT_EQ(whole(Loaded(one, items).at(loaded.now)), whole(verdict)) << one.name;
    }
  }
}

TEST(Cases, NoVerdictChangesBeforeItSaysThatItMay) {
  using std::chrono::seconds;
  int changes = 0;
  for (const RolloutCase& one : rollout_cases()) {
    const Loaded loaded(one, one.list()["items"].items());
    const AssessOptions watched{
        .limits = {.health_check_timeout = seconds(45), .rollout_timeout = seconds(200)},
        .observed_start = loaded.now - seconds(100),
        .active = true};
    for (const AssessOptions& options : {AssessOptions(), watched}) {
      Verdict held = loaded.at(loaded.now - seconds(400), options);
      for (Time time = loaded.now - seconds(400); time < loaded.now + seconds(700);
           time = next_probe(time, held)) {
        const Verdict fresh = loaded.at(time, options);
        ASSERT_GT(fresh.valid_until().value_or(Time::max()), time) << one.name;
        if (time < held.valid_until().value_or(Time::max())) {
          ASSERT_EQ(whole(fresh), whole(held)) << one.name << " at " << format_time(time);
        } else if (fresh.reason() != held.reason()) {
          ++changes;
        }
        held = fresh;
      }
    }
  }
  EXPECT_GT(changes, 100);
}

// `kubectl get all` leaves ControllerRevisions out. Only the clock reads more than their identity.
TEST(Cases, HoldWithoutControllerRevisions) {
  for (const RolloutCase& one : rollout_cases()) {
    if (one.name == "sts-no-pod-ever-created" || one.name == "sts-new-revision-after-stall")
      continue;
    std::vector<Json> items = one.list()["items"].items();
    std::erase_if(items, [](const Json& item) { return item["kind"] == "ControllerRevision"; });
    const Loaded loaded(one, items);
    EXPECT_EQ(outline(loaded.at(loaded.now)),
              fmt::format("{} {} {}", one.phase, one.reason, one.culprits))
        << one.name;
  }
}

TEST(Cases, AWorkloadAloneIsAtRestExactlyWhenItWasWithItsPods) {
  for (const RolloutCase& one : rollout_cases()) {
    std::vector<Json> items = one.list()["items"].items();
    std::erase_if(items, [&](const Json& item) {
      return item["kind"].as_string() + "/" + Object(item).name() != one.target;
    });
    // Only Pods show a failure, or that old ones are draining.
    if (items.empty() || one.phase == "failed" || one.reason == "OldPodsTerminating") continue;
    const Loaded loaded(one, items);
    const std::string phase(to_string(loaded.at(loaded.now).phase()));
    const auto at_rest = [](const std::string& name) {
      return name == "progressing" || name == "timed_out" ? "no" : name;
    };
    EXPECT_EQ(at_rest(phase), at_rest(one.phase)) << one.name;
  }
}

}  // namespace
}  // namespace rootward::rollout
